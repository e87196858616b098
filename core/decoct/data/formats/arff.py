"""Weka's ARFF files, with dense or sparse rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.formats.text import TextFile
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.tables import cells
from decoct.data.tables.numbers import parse_numbers
from decoct.data.tables.store import batch_rows
from decoct.data.tables.table import Batches, Table, simple_batch
from decoct.errors import InputError
from decoct.options import ReadOptions

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
CELL = re.compile(rf"(?:\t?,|\t)\s*((?:[0-9]+ +)?(?:{QUOTED})|[^,\t]*)")
NUMERIC = ("numeric", "real", "integer")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}

Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # one of NUMERIC, nominal, string or date
    omitted: str  # what a sparse row means by leaving it out


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None) -> Table:
    file = TextFile(path, options, limits)
    every_line = (line.decode().strip() for chunk in file.chunks() for line in chunk.splitlines())
    lines = ((number, line) for number, line in enumerate(every_line, 1) if line and not line.startswith("%"))
    attributes = _attributes(lines, limits)
    return Table(Batches(_arff_batches(lines, attributes), typed=True, notes=file.notes), options, limits)


def _attributes(lines: Lines, limits: Limits) -> list[Attribute]:
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if line.lower().startswith("@relation"):
            continue
        found = ATTRIBUTE.fullmatch(line)
        kind = "" if not found else "nominal" if found[2].startswith("{") else re.split(r"\W", found[2].lower())[0]
        if not found or kind not in (*NUMERIC, "nominal", "string", "date"):
            raise InputError(f"Line {number} is not a numeric, nominal, string or date @attribute: {line!r:.80}.")
        omitted = _split(found[2][1:].rpartition("}")[0])[0] if kind == "nominal" else "0" if kind in NUMERIC else "?"
        attributes.append(Attribute(_unquoted(found[1]), kind, omitted))
        limits.check("columns", len(attributes), "The table")
    raise InputError("The file has no @data line after its @attribute lines, so it is not ARFF.")


def _arff_batches(lines: Lines, attributes: list[Attribute]) -> Iterator[pa.RecordBatch]:
    while block := list(islice(lines, batch_rows(8 * len(attributes)))):  # Python's strings are large
        rows = [_row(number, line, attributes) for number, line in block]
        numbers = [number for number, _ in block]
        columns = (_column(*each, numbers) for each in zip(attributes, zip(*rows, strict=True), strict=True))
        yield simple_batch([attribute.name for attribute in attributes], columns)


def _row(number: int, line: str, attributes: list[Attribute]) -> list[str]:
    if not line.startswith("{"):
        if len(row := _split(line)) != len(attributes):
            raise InputError(f"Line {number} has {len(row)} cells, for {len(attributes)} attributes. Correct it.")
        return row
    row = [attribute.omitted for attribute in attributes]
    for pair in filter(None, _split(line[1:].removesuffix("}"))):
        position, _, value = pair.partition(" ")
        if not re.fullmatch("[0-9]{1,9}", position) or int(position) >= len(row):
            raise InputError(f"Line {number} has {pair!r:.60} where an attribute's position and value should be.")
        row[int(position)] = value.strip()
    return row


def _split(line: str) -> list[str]:
    found = CELL.findall("," + line) if re.search("['\"\t]", line) else line.split(",")
    return [cell.strip() for cell in found]


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda found: ESCAPES.get(found[1], found[1]), cell[1:-1])


def _column(attribute: Attribute, column: tuple[str, ...], line_numbers: list[int]) -> pa.Array:
    coded = pa.array(column, cells.TEXT)
    coded = cells.blank_out(coded, pc.is_in(coded, pa.array(["?", ""]))).dictionary_encode()
    values = pa.array([_unquoted(cell) for cell in coded.dictionary.to_pylist()], cells.TEXT)
    if attribute.kind == "nominal":
        return values.dictionary_encode().take(coded.indices)
    if attribute.kind not in NUMERIC:
        return values.take(coded.indices)
    numbers = parse_numbers(values, ".")
    if numbers.null_count:
        stray = coded.dictionary.filter(numbers.is_null())[0].as_py()
        line = line_numbers[column.index(stray)]
        raise InputError(f"Line {line} has {stray!r:.60} in the numeric attribute {attribute.name!r}. Correct it.")
    return numbers.take(coded.indices)
