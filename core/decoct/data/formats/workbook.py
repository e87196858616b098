"""Excel workbooks. Sheets are streamed, so that one cell in a far corner costs no memory."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
import pyarrow as pa
from openpyxl.utils import column_index_from_string

from decoct.data.formats.archives import check_inflation, is_machine_fault, open_archive
from decoct.data.formats.layout import LAYOUT_ROWS, find_layout, without_blank_rows, without_totals
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.roles import listed, suggest
from decoct.data.tables import cells
from decoct.data.tables.store import batch_rows
from decoct.data.tables.table import Batches, Table, simple_batch
from decoct.errors import InputError
from decoct.options import ReadOptions

SHEET_ROWS = 2**20  # the most that Excel allows
SMALL_BYTES = 2**24  # far less than for a text file, since the reader holds all of a workbook's texts at once
MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)([0-9]+):[A-Z]+([0-9]+)""")

Merged = dict[int, list[tuple[int, int]]]  # by first row: each range's first column, from 0, and its last row


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None) -> Table:
    with open_archive(path, limits) as archive:
        for member in archive.infolist():
            check_inflation(member.file_size, member.compress_size, SMALL_BYTES)
    given = Batches((), typed=False)
    given.batches = _workbook_batches(path, options, given)
    return Table(given, options, limits)


def _workbook_batches(path: Path, options: ReadOptions, given: Batches) -> Iterator[pa.RecordBatch]:
    """Adds to the notes and units of `given`."""
    try:
        with path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which do not touch the data
                book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            sheet = _choose_sheet(book.worksheets, options.sheet, given.notes)
            yield from _sheet_batches(islice(_rows(sheet), options.skip_lines, None), _merged(sheet), options, given)
    except InputError:
        raise
    except (KeyError, IndexError, ValueError, TypeError, ParseError, SyntaxError, OSError) as error:
        if is_machine_fault(error):
            raise
        raise InputError("The file is not a readable workbook. Save it again as .xlsx, or as CSV.") from None


def _choose_sheet(sheets: list[Any], wanted: str | None, notes: list[str]) -> Any:
    """The `wanted` sheet, or else the first visible one that holds a table rather than a few remarks."""
    names = [sheet.title for sheet in sheets]
    if wanted is not None:
        if wanted not in names:
            raise InputError(f"sheet={wanted!r} is not in the workbook. {suggest(wanted, names)}")
        return sheets[names.index(wanted)]
    if len(sheets) < 2:
        return sheets[0]
    sizes = [(each.sheet_state == "visible") * sum(map(len, islice(_rows(each), LAYOUT_ROWS))) for each in sheets]
    chosen = next(sheet for sheet, size in zip(sheets, sizes, strict=True) if 4 * size >= max(sizes))
    notes.append(f"Of the sheets {listed(names)}, {chosen.title!r} was read. The sheet option picks another.")
    return chosen


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # which some writers state wrongly
    for row in islice(sheet.iter_rows(values_only=True), SHEET_ROWS):
        values = [None if isinstance(cell, str) and not cell.strip() else cell for cell in row]
        while values and values[-1] is None:
            values.pop()
        yield values


def _merged(sheet: Any) -> Merged:
    """A streamed sheet does not tell its merged cells, which stand after its rows, so its XML is searched for them."""
    merged: Merged = {}
    with sheet._get_source() as source:
        rest = b""
        while piece := source.read(2**20):
            text, _, rest = (rest + piece).rpartition(b">")
            for column, top, bottom in MERGED.findall(text):
                merged.setdefault(int(top), []).append((column_index_from_string(column.decode()) - 1, int(bottom)))
    return merged


def _filled_down(rows: Iterator[tuple[int, list[Any]]], merged: Merged) -> Iterator[tuple[int, list[Any]]]:
    """The numbered rows that hold anything, with a merged cell's value in each of its rows."""
    spans: dict[int, tuple[int, Any]] = {}  # by column: the last row, and the value
    for number, row in rows:
        spans = {at: span for at, span in spans.items() if span[0] >= number}
        spans |= {at: (last, row[at]) for at, last in merged.get(number, ()) if at < len(row)}
        if row:
            row.extend([None] * (max(spans, default=0) + 1 - len(row)))
            for at, (_, value) in spans.items():
                row[at] = value
            yield number, row


def _sheet_batches(
    rows: Iterator[list[Any]], merged: Merged, options: ReadOptions, given: Batches
) -> Iterator[pa.RecordBatch]:
    head = list(islice(rows, LAYOUT_ROWS))
    if not any(head):
        return
    left = min(next(at for at, cell in enumerate(row) if cell is not None) for row in head if row)
    right = max(map(len, head))
    padded = [[*row, *[None] * (right - len(row))][left:] for row in head]
    layout = find_layout([["" if cell is None else str(cell).strip() for cell in row] for row in padded], options)
    given.notes += layout.notes
    given.units |= layout.units
    last = None
    numbered = enumerate(chain(head[layout.start :], rows), (options.skip_lines or 0) + layout.start + 1)
    filled = _filled_down(numbered, merged)
    while block := list(islice(filled, batch_rows(8 * right))):  # Python's objects are several times Arrow's size
        for number, row in block:
            if len(row) > right or any(cell is not None for cell in row[:left]):
                raise InputError(f"Row {number} has a cell outside the table's columns. Remove it, or name its column.")
        columns = ([row[at] if at < len(row) else None for _, row in block] for at in range(left, right))
        batch = simple_batch(layout.names, map(_sheet_column, columns))
        yield from [] if last is None else [last]
        last = without_blank_rows(cells.cleaned(batch, options))
    if last is not None:
        yield without_totals(last, given.notes)


def _sheet_column(values: list[Any]) -> pa.Array:
    if any(isinstance(each, str) for each in values):
        # A number among text is parsed again with it, where 1.234 could pass for a thousand but 1.2340 cannot.
        values = [re.sub(r"\.\d{3}$", r"\g<0>0", str(each)) if isinstance(each, float) else each for each in values]
    return cells.from_python(values)
