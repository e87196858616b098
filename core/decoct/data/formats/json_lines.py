"""JSON Lines: one object on each line. Nested objects become columns such as `address.town`."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from decoct.data.formats.text import TextFile, lines_before
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.tables import cells
from decoct.data.tables.table import Batches, Table, simple_batch
from decoct.errors import InputError, LimitError
from decoct.options import ReadOptions

MOST_CELLS = 2**26  # in a chunk. Objects that all have keys of their own would make a square table of them.


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None) -> Table:
    file, empties = TextFile(path, options, limits), cells.empty_spellings(options)

    def parse(numbered: tuple[int, bytes]) -> pa.RecordBatch:
        columns = _columns(_objects(file, *numbered))
        limits.check("columns", len(columns), "The table")
        batch = simple_batch(list(columns), map(cells.from_python, columns.values()))
        return pa.record_batch([cells.clean(column, empties) for column in batch.columns], names=batch.schema.names)

    # Not typed, since exports often quote their numbers.
    return Table(Batches(map(parse, enumerate(file.chunks())), typed=False, notes=file.notes), options, limits)


def _objects(file: TextFile, number: int, chunk: bytes) -> list[dict[str, Any]]:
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
                "Write one {...} on each line, without commas or brackets between them."
            ) from None
    return objects


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    if not prefix and dict not in map(type, record.values()):
        return record
    flat = {}
    for key, value in record.items():
        flat.update(_flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def _columns(objects: list[dict[str, Any]]) -> dict[str, list[Any]]:
    keys: dict[str, Any] = {}
    for each in objects:
        keys.update(each)
    if len(keys) * len(objects) > MOST_CELLS:
        raise LimitError(f"{len(objects):,} objects have {len(keys):,} different keys. Give them the same keys.")
    return {key.encode(errors="replace").decode().strip(): [each.get(key) for each in objects] for key in keys}
