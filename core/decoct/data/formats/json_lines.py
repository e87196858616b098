"""JSON records, one on each line or all in one array. Nested objects become columns such as `address.town`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from decoct.data.formats.parts import Part, join_parts
from decoct.data.formats.text import LONGEST_LINE, TextFile, lines_before
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.tables import cells
from decoct.data.tables.column_order import merged_order
from decoct.data.tables.table import Batches, Table, simple_batch
from decoct.errors import InputError, LimitError
from decoct.options import ReadOptions

MOST_CELLS = 2**26  # in a chunk. Objects that all have keys of their own would make a square table of them.
BEFORE_RECORD = re.compile(r"\s*([\[,])\s*(?=\{)")
ARRAY_END = re.compile(r"\s*(\[\s*)?\]\s*")

Record = dict[str, Any]


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None) -> Table:
    return Table(_batches(path, options, limits), options, limits)


def read_parts(parts: list[Part], options: ReadOptions, limits: Limits, like: Preparation | None) -> Table:
    batches = join_parts(parts, lambda path: _batches(path, options, limits), options, omits_gaps=True)
    return Table(batches, options, limits)


def _batches(path: Path, options: ReadOptions, limits: Limits) -> Batches:
    file = TextFile(path, options, limits)

    def batch_of(records: list[Record]) -> pa.RecordBatch:
        columns = _columns(records)
        limits.check("columns", len(columns), "The table")
        batch = simple_batch(list(columns), map(cells.from_python, columns.values()))
        return cells.cleaned(batch, options)

    if next(filter(None, map(str.lstrip, file.pieces(2**12))), "").startswith("["):
        blocks = _array_records(file)
    else:
        blocks = (_objects(file, *numbered) for numbered in enumerate(file.chunks()))
    # Not typed, since exports often quote their numbers.
    return Batches(map(batch_of, blocks), typed=False, notes=file.notes)


def _array_records(file: TextFile) -> Iterator[list[Record]]:
    """The records of each piece of text in turn. `json.load` would hold them all, at ten times the file's size."""
    decode, text, count = json.JSONDecoder().raw_decode, "", 0
    for piece in file.pieces():
        text, at, records = text + piece, 0, []
        while (mark := BEFORE_RECORD.match(text, at)) and (mark[1] == ",") == (count > 0):
            try:
                record, end = decode(text, mark.end())
                records.append(_flat(record))
            except (ValueError, RecursionError):  # or it goes on in the next piece
                break
            at, count = end, count + 1
        yield records
        if len(text := text[at:]) > LONGEST_LINE:
            break
    if not ARRAY_END.fullmatch(text):
        raise InputError(
            f"Item {count + 1:,} of the array is not one whole JSON object: {text.lstrip()[:80]!r}. "
            "Write the records as [{...}, {...}], or one on each line."
        )


def _objects(file: TextFile, number: int, chunk: bytes) -> list[Record]:
    objects = []
    for line, text in enumerate(chunk.splitlines(), 1):
        if not text.strip():
            continue
        try:
            objects.append(_flat(json.loads(text)))
        except (ValueError, AttributeError, RecursionError):
            line += lines_before(number, file.chunks())
            raise InputError(
                f"Line {line} is not one whole JSON object: {text.decode()!r:.80}. "
                "Write one {...} on each line, or all of them as [{...}, {...}]."
            ) from None
    return objects


def _flat(record: Record, prefix: str = "") -> Record:
    if not prefix and dict not in map(type, record.values()):
        return record
    flat = {}
    for key, value in record.items():
        flat.update(_flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def _columns(objects: list[Record]) -> dict[str, list[Any]]:
    if (count := len(set[str]().union(*objects))) * len(objects) > MOST_CELLS:
        raise LimitError(f"{len(objects):,} objects have {count:,} different keys. Give them the same keys.")
    keys = merged_order(objects)
    return {key.encode(errors="replace").decode().strip(): [each.get(key) for each in objects] for key in keys}
