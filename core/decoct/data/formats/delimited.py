"""CSV, TSV and their kin. The first lines settle the layout, and Arrow parses chunks of the rest side by side."""

import copy
import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from decoct.data.formats.dialect import NO_SEPARATOR, Dialect, find_dialect, has_decimal_commas
from decoct.data.formats.layout import (
    LAYOUT_ROWS,
    MOST_TITLE_ROWS,
    Row,
    find_layout,
    is_value,
    without_blank_rows,
    without_totals,
)
from decoct.data.formats.parts import Part, check_names, join_parts
from decoct.data.formats.text import CHUNK_BYTES, HEAD_BYTES, LONGEST_LINE, TextFile, lines_before
from decoct.data.limits import Limits
from decoct.data.parallel import in_parallel
from decoct.data.preparation import Preparation
from decoct.data.tables import cells
from decoct.data.tables.kinds import may_hold_codes
from decoct.data.tables.numbers import DIGITS, PADDED, SHORTEST_CODE
from decoct.data.tables.table import Batches, Table, simple_batch
from decoct.errors import InputError
from decoct.options import ReadOptions

BYTES_PER_COLUMN = 2**14  # in a wide table's chunk, since each column of each batch costs a few calls
PADDED_CELL = r"(^|[^0-9.])0[0-9][0-9.]"
EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')  # a first line that tells Excel the separator


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None) -> Table:
    file = TextFile(path, options, limits)
    return Table(_Reader(file, _first_lines(file), options, limits).batches(), options, limits)


def read_parts(parts: list[Part], options: ReadOptions, limits: Limits, like: Preparation | None) -> Table:
    """The dialect and the columns' types are settled once, from the rows with which a single file would start."""
    first, lines = parts[0], list[str]()
    for part in parts[:LAYOUT_ROWS]:
        with part.named_in_errors():
            own = _first_lines(TextFile(part.path, options, limits))
        if not "".join(lines).strip():
            first, lines = part, own
        else:
            lines = [*lines[:-1], lines[-1].rstrip("\r\n") + "\n", *_below_repeats(own, lines)]
        if len(lines) > LAYOUT_ROWS or sum(map(len, lines)) > HEAD_BYTES // 4:
            break
    with first.named_in_errors():
        reader = _Reader(TextFile(first.path, options, limits), lines, options, limits)

    def batches(path: Path) -> Batches:
        return reader.for_part(TextFile(path, options, limits), first).batches()

    return Table(join_parts(parts, batches, options), options, limits)


def _first_lines(file: TextFile) -> list[str]:
    return io.StringIO(file.head(), newline="").readlines()


def _below_repeats(lines: list[str], earlier: list[str]) -> list[str]:
    """What follows the header that `lines` repeat from `earlier`. Nothing, if they repeat none."""
    top = {line.strip() for line in earlier[:MOST_TITLE_ROWS]} - {""}
    repeats = [at for at, line in enumerate(lines[:MOST_TITLE_ROWS]) if line.strip() in top]
    return lines[repeats[-1] + 1 :] if repeats else []


def _shared_lines(lines: list[str], others: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0].strip() == pair[1].strip(), zip(lines, others, strict=False))))


class _Reader:
    def __init__(self, file: TextFile, lines: list[str], options: ReadOptions, limits: Limits) -> None:
        self._file, self._empties = file, cells.empty_spellings(options)
        skipped, separator = _start(lines, options)
        head = "".join(lines[skipped:])
        if not head.strip():
            raise InputError("The table has no rows of data.")
        limits.check("columns", max(max(map(line.count, "\t;|,")) for line in lines[:LAYOUT_ROWS]) + 1, "A line")
        self._dialect = find_dialect(head, separator, is_csv=".csv" in file.path.name.lower())
        self._options = options
        body = self._lay_out(lines)
        limits.check("columns", len(self._names), "The table")
        self._decimal = options.decimal or ("," if has_decimal_commas(body) else None)
        self._types, self._may_be_codes = self._text_columns(body), _like_codes(self._names, body, self._empties)

    def _lay_out(self, lines: list[str], known: Sequence[str] = ()) -> list[Row]:
        """Finds the names and the lines above the data, and gives the first rows. `known` names mark the header."""
        skipped = _start(lines, self._options)[0]
        records = list(islice(self._dialect.records("".join(lines[skipped:])), LAYOUT_ROWS))
        records = records[next((at for at, (_, row) in enumerate(records) if known and {*row} == {*known}), 0) :]
        layout = find_layout([row for _, row in records], self._options)
        self._skip = skipped + records[layout.start][0] if layout.start < len(records) else len(lines)
        self._names, self._notes, self._above = layout.names, layout.notes, lines[: self._skip]
        self._units = layout.units
        self._options = self._options.model_copy(update={"header": layout.has_header})  # for the later parts
        return [row for _, row in records[layout.start :] if len(row) == len(self._names)]

    def for_part(self, file: TextFile, first: Part) -> Self:
        """A reader of a later part, in the same dialect. Its title, or the order of its columns, may be its own."""
        reader = copy.copy(self)
        reader._file, lines = file, _first_lines(file)
        if _shared_lines(self._above, lines) < self._skip and "".join(lines[_start(lines, self._options)[0] :]).strip():
            reader._lay_out(lines, self._names)
            check_names(reader._names, self._names, first)  # at once, since a lone row may have passed for a header
        return reader

    def batches(self) -> Batches:
        notes, found = [*self._file.notes, *self._notes], {"decimal": self._decimal} if self._decimal else {}
        return Batches(self._parsed(notes), typed=False, notes=notes, found=found, units=self._units)

    def _parsed(self, notes: list[str]) -> Iterator[pa.RecordBatch]:
        last = None
        for batch in in_parallel(self._parse, enumerate(self._chunks())):
            if len(batch):
                yield from [] if last is None else [last]
                last = batch
        if last is not None:
            yield without_totals(last, notes)

    def _chunks(self) -> Iterator[bytes]:
        size = min(max(CHUNK_BYTES, BYTES_PER_COLUMN * len(self._names)), LONGEST_LINE)
        return self._file.chunks(self._dialect.quote.encode(), self._skip, size)

    def _text_columns(self, body: list[Row]) -> dict[str, pa.DataType]:
        """Columns for Arrow to leave as text. It infers the others' types in each chunk, and falls back on text."""
        types = {}
        for name, column in zip(self._names, zip(*body, strict=True), strict=False):
            values = {cell for cell in column if cell not in self._empties}
            codes = may_hold_codes(name, values, self._options)
            if codes or not all(map(is_value, islice(filter(values.__contains__, column), 10))):
                types[name] = cells.CODED_TEXT if 4 * len(values) <= 3 * len(column) else cells.TEXT
        return types

    def _parse(self, numbered: tuple[int, bytes]) -> pa.RecordBatch:
        number, chunk = numbered
        dialect = self._dialect
        quoted = bool(dialect.quote) and dialect.quote.encode() in chunk
        if dialect.separator == " " and not quoted and not re.search(rb"  | [\r\n]|[\r\n] |\t|^ | $", chunk):
            dialect = Dialect(" ", "")
        try:
            batch = None if dialect.padded else self._batch(chunk, dialect, quoted=quoted)
            # To Arrow, the blank line ",," and the row "NA,NA,NA" are the same. Respelling leaves out only the first.
            if batch is None or len(without_blank_rows(batch)) < len(batch):
                batch = self._batch(_respell(chunk, dialect), Dialect("\t"), quoted=quoted)
        except pa.ArrowInvalid:
            raise self._fault(number, chunk) from None
        if quoted and _spans_lines(batch) and self._dialect.open_quote(chunk.decode()) is not None:
            raise self._fault(number, chunk)
        return batch

    def _batch(self, text: bytes, dialect: Dialect, *, quoted: bool) -> pa.RecordBatch:
        parsing = pa.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote or False,
            newlines_in_values=quoted,
            invalid_row_handler=lambda row: "error" if row.text.strip(cells.PADDING + dialect.separator) else "skip",
        )
        reading = pa.csv.ReadOptions(column_names=self._names, use_threads=False, block_size=len(text) + 1)

        def parsed(types: dict[str, pa.DataType], only: Sequence[str] = ()) -> pa.Table:
            conversion = pa.csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=only,
                null_values=self._empties,
                true_values=[],  # Arrow would take 1 and 0 for booleans too
                false_values=[],
                decimal_point=self._decimal or ".",
            )
            return pa.csv.read_csv(pa.py_buffer(text or b"\n"), reading, parsing, conversion).combine_chunks()

        if not (table := parsed(self._types)).num_rows:
            return pa.record_batch([])
        # Arrow drops leading zeros, so where a chunk has any, the columns that may be codes are read again as text.
        numeric = [name for name in self._may_be_codes if cells.is_number(table[name].type)]
        if numeric and pc.match_substring_regex(pa.scalar(text, pa.binary()), PADDED_CELL).as_py():
            texts = parsed(dict.fromkeys(numeric, cells.TEXT), numeric)
            for name in numeric:
                if pc.any(pc.match_substring_regex(texts[name], PADDED)).as_py():
                    table = table.set_column(self._names.index(name), name, texts[name])
        return cells.cleaned(simple_batch(self._names, (column.chunk(0) for column in table.columns)), self._options)

    def _fault(self, number: int, chunk: bytes) -> InputError:
        """Finds the line in a chunk that Arrow refused."""
        text, dialect = chunk.decode(), self._dialect
        first = 1 + self._skip + lines_before(number, self._chunks())
        ragged = ((line, row) for line, row in dialect.records(text) if any(row) and len(row) != len(self._names))
        line, row = next(ragged, (None, []))
        if (opened := dialect.open_quote(text)) is not None and (line is None or opened <= line):
            return InputError(f"Line {first + opened} opens a quote that is not closed. Close or remove it.")
        if line is None:
            return InputError(f"The table cannot be parsed somewhere after line {first}. Check its quotes.")
        separator = "none" if dialect.separator == NO_SEPARATOR else repr(dialect.separator)
        return InputError(
            f"Line {first + line} has {len(row)} cells, but the table has {len(self._names)} columns: "
            f"{dialect.separator.join(row)!r:.120}. Correct that line. If the separator is not {separator}, or the "
            "table starts elsewhere, give separator or skip_lines."
        )


def _start(lines: list[str], options: ReadOptions) -> tuple[int, str | None]:
    """How many lines are surely not the table's, and the separator if the options or those lines give it."""
    skipped = options.skip_lines or 0
    hint = EXCEL_HINT.fullmatch("".join(lines[skipped : skipped + 1]))
    return (skipped + 1, options.separator or hint[1]) if hint else (skipped, options.separator)


def _like_codes(names: list[str], body: list[Row], empties: list[str]) -> list[str]:
    """The columns that a leading zero further down would show to hold codes."""
    columns = ({*column}.difference(empties) for column in zip(*body, strict=True))
    return [
        name
        for name, values in zip(names, columns, strict=False)
        if all(len(cell) >= SHORTEST_CODE and cell[1] != "." and re.match(DIGITS, cell) for cell in values)
    ]


def _respell(chunk: bytes, dialect: Dialect) -> bytes:
    """A chunk as plain tab-separated text without blank lines, by Python's slower and more lenient parser."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(row for _, row in dialect.records(chunk.decode()) if any(row))
    return text.getvalue().encode()


def _spans_lines(batch: pa.RecordBatch) -> bool:
    texts = (each.dictionary if each.type == cells.CODED_TEXT else each for each in batch.columns)
    return any(pc.match_substring_regex(each, r"[\r\n]").true_count for each in texts if each.type == cells.TEXT)
