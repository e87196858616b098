"""Weka's ARFF files, with dense or sparse rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import pandas as pd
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
CELL = re.compile(rf"(?:\t?,|\t)\s*({QUOTED}|[^,\t]*)")
WORD = re.compile(rf"{QUOTED}|[^\s,]+")
QUOTED_OR_COMMENT = re.compile(rf"(?<![^\s,{{])({QUOTED})|(?<![0-9])%.*")  # but 50% is a value
WEIGHT = re.compile(r"(?<=[\s,}])\{\s*([-+.0-9eE]+)\s*\}$")
NUMERIC = ("numeric", "real", "integer")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# Java's date fields as strptime's. A single letter stands for a run of any other length.
DATE_FIELDS = {
    **{"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j", "EEEE": "%A", "E": "%a"},
    **{"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f", "Z": "%z", "X": "%z", "z": "%Z"},
}

Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # one of NUMERIC, nominal, string or date
    omitted: str  # what a sparse row means by leaving it out
    date_format: str = ""  # as Java writes it


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None) -> Table:
    file = TextFile(path, options, limits)
    every_line = (_uncommented(line.decode()) for chunk in file.chunks() for line in chunk.splitlines())
    lines = ((number, line) for number, line in enumerate(every_line, 1) if line)
    weights: dict[int, float] = {}
    attributes = _attributes(lines, limits)
    batches = _arff_batches(_without_weights(lines, weights), attributes)
    return Table(Batches(batches, typed=True, notes=file.notes, weights=weights), options, limits)


def _uncommented(line: str) -> str:
    return (QUOTED_OR_COMMENT.sub(r"\1", line) if "%" in line else line).strip()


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
        omitted = "0" if kind in NUMERIC else "?"
        if kind == "nominal":
            values = found[2][1:].rpartition("}")[0]
            omitted = (_split(values) if "," in values else WORD.findall(values) or ["?"])[0]
        date_format = _unquoted(found[2][len(kind) :].strip()) if kind == "date" else ""
        attributes.append(Attribute(_unquoted(found[1]), kind, omitted, date_format))
        limits.check("columns", len(attributes), "The table")
    raise InputError("The file has no @data line after its @attribute lines, so it is not ARFF.")


def _without_weights(lines: Lines, weights: dict[int, float]) -> Lines:
    """A row may end with its weight, as in `1,yes,{5}`. These go to `weights`."""
    for row, (number, line) in enumerate(lines):
        if found := line.endswith("}") and WEIGHT.search(line):
            try:
                weights[row] = float(found[1])
            except ValueError:
                raise InputError(f"Line {number} has {found[0]!r:.60} where a weight should be. Correct it.") from None
        yield number, line[: found.start()].rstrip().removesuffix(",").rstrip() if found else line


def _arff_batches(lines: Lines, attributes: list[Attribute]) -> Iterator[pa.RecordBatch]:
    while block := list(islice(lines, batch_rows(8 * len(attributes)))):  # Python's strings are large
        rows = [_row(number, line, attributes) for number, line in block]
        numbers = [number for number, _ in block]
        columns = (_column(*each, numbers) for each in zip(attributes, zip(*rows, strict=True), strict=True))
        yield simple_batch([attribute.name for attribute in attributes], columns)


def _row(number: int, line: str, attributes: list[Attribute]) -> list[str]:
    if not line.startswith("{"):
        # Weka also parts cells at spaces, while other programs leave values with spaces unquoted.
        if len(row := _split(line)) != len(attributes) and len(row := WORD.findall(line)) != len(attributes):
            raise InputError(f"Line {number} has {len(row)} cells, for {len(attributes)} attributes. Correct it.")
        return row
    row, words = [attribute.omitted for attribute in attributes], WORD.findall(line[1:].removesuffix("}"))
    for position, value in zip_longest(words[::2], words[1::2]):
        if value is None or not re.fullmatch("[0-9]{1,9}", position) or int(position) >= len(row):
            raise InputError(f"Line {number} has {position!r:.60} where an attribute's position and value should be.")
        row[int(position)] = value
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
    if attribute.kind in NUMERIC:
        values, what = parse_numbers(values, "."), "numeric attribute"
    elif attribute.date_format:
        values, what = _dates(values, attribute), f"{attribute.date_format!r} attribute"
    if values.null_count:
        stray = coded.dictionary.filter(values.is_null())[0].as_py()
        line = line_numbers[column.index(stray)]
        raise InputError(f"Line {line} has {stray!r:.60} in the {what} {attribute.name!r}. Correct it.")
    return values.take(coded.indices)


def _dates(values: pa.Array, attribute: Attribute) -> pa.Array:
    """Dates in the attribute's declared format, with null for the others."""

    def translated(found: re.Match[str]) -> str:
        if found[2] is None:
            return (found[1] or "'").replace("%", "%%")
        return DATE_FIELDS.get(found[0]) or DATE_FIELDS[found[2]]

    try:
        pattern = re.sub(r"'([^']*)'|([A-Za-z])\2*", translated, attribute.date_format)
        dates = pd.to_datetime(values.to_pandas(), format=pattern, errors="coerce", utc="%z" in pattern.lower())
    except (KeyError, ValueError, re.error):
        raise InputError(
            f"The date format {attribute.date_format!r:.60} of {attribute.name!r} cannot be read. "
            "Declare one such as yyyy-MM-dd HH:mm:ss, or make it a string attribute."
        ) from None
    if "%y" in pattern:  # left as text, so that the century is chosen as for any other date
        return pa.array(dates.dt.strftime("%d %b %y %H:%M:%S.%f%z"), cells.TEXT)
    return pa.array(dates.dt.as_unit("us"))
