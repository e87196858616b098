"""A delimited file's separator, quotes and decimal mark, from its first lines."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from decoct.data.formats.layout import COLUMNS_SEEN, LAYOUT_ROWS, Row, is_value, usual_width
from decoct.data.formats.text import HEAD_BYTES, LONGEST_LINE
from decoct.data.tables.cells import PADDING
from decoct.data.tables.numbers import PATTERNS

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = "\t;|, "  # in order of preference: the first are seldom found inside a cell
NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
NO_SEPARATOR = "\x1f"  # for a single column
HEAD_LINES = 20 * LAYOUT_ROWS  # since a quoted cell may span many
AGREEING = 0.6  # the share of rows that must split alike. The others are titles, or will be reported as ragged.

Score = tuple[float, float, bool]

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'  # or empty, where quotes are ordinary characters
    padded: bool = False  # whether spaces come in runs, or before quotes, which Arrow does not parse

    def records(self, text: str) -> Iterator[tuple[int, Row]]:
        """Each record's first line, counted from 0, and its stripped cells."""
        lines: Iterator[str] = io.StringIO(text, newline="")
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
        reader, line = self.reader(lines, strict=False), 0
        for row in reader:
            yield line, [cell.strip(PADDING) for cell in row]
            line = reader.line_num

    def reader(self, lines: Iterator[str], *, strict: bool) -> "Reader":
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )

    def head(self, text: str) -> list[Row]:
        return [row for _, row in islice(self.records(text), LAYOUT_ROWS)]

    def open_quote(self, text: str) -> int | None:
        """The line, from 0, of the first quote that swallows the lines after it instead of enclosing a cell."""
        reader = self.reader(io.StringIO(text, newline=""), strict=True)
        while True:
            line = reader.line_num
            try:
                if next(reader, None) is None:
                    return None
            except csv.Error:
                if reader.line_num > line + 1:
                    return line


def find_dialect(text: str, separator: str | None, *, is_csv: bool) -> Dialect:
    """`is_csv` says that the file is named as one, so its quotes are quotes even if it has one column."""
    given = NAMED.get(separator or "", separator)
    text = "".join(islice(io.StringIO(text, newline=""), HEAD_LINES))
    candidates = [_with_quotes(each, text) for each in given or SEPARATORS if given or each in text]
    scores = {each: score for each in candidates if (score := _score(each, text, is_csv=is_csv))}
    if given:
        return candidates[0]
    if not scores:
        return Dialect(NO_SEPARATOR, '"' if is_csv else "")
    # Runs of spaces include tabs, so they split a tab-separated table just as well, and its titles too.
    widths = {each.separator: usual_width(each.head(text)) for each in scores if each.separator in "\t "}
    if widths.get("\t", 0) == widths.get(" ") or _spaces_are_in_cells(scores, text):
        scores = {each: score for each, score in scores.items() if each.separator != " "}
    close = [each for each in scores if scores[each][0] >= max(scores.values())[0] - 0.1]
    return max(close, key=lambda each: scores[each][1:])


def _spaces_are_in_cells(scores: dict[Dialect, Score], text: str) -> bool:
    """Whether another separator splits the rows as evenly as spaces do, and spaces would only cut up its phrases."""
    by_separator = {each.separator: score for each, score in scores.items()}
    if (spaces := by_separator.pop(" ", None)) is None:
        return False
    lines = re.sub(r'"[^"]*"', "0", text).splitlines()[:LAYOUT_ROWS]
    return any(
        (share == 1 and not spaces[2]) or 2 * sum(_parts_phrases(separator, line) for line in lines) > len(lines)
        for separator, (share, _, _) in by_separator.items()
        if share >= spaces[0]
    )


def _parts_phrases(separator: str, line: str) -> bool:
    if separator != "\t":  # a comma may also be a number's own
        return any(separator in word and not is_value(word) for word in line.split())
    phrases = (words for cell in line.split("\t") if len(words := cell.split()) > 1)
    return "  " not in line and not all(is_value(word) for words in phrases for word in words)  # runs align columns


def _with_quotes(separator: str, text: str) -> Dialect:
    mark = re.escape(separator)
    dialect = Dialect(separator)
    is_cut = text.count("\n") >= HEAD_LINES or len(text) > HEAD_BYTES // 4  # perhaps inside a quoted cell
    if '"' not in text and re.search(rf"(^|{mark}) *'[^'\r\n]*' *({mark}|\r|$)", text, re.MULTILINE):
        opened = len(re.findall(rf"(?:^|{mark}) *'", text, re.MULTILINE))
        closed = len(re.findall(rf"' *(?:{mark}|\r|$)", text, re.MULTILINE))
        dialect = replace(dialect, quote="'" if opened == closed >= text.count("\n") // 2 else '"')
    elif separator == "\t" and dialect.open_quote(text + '"' * is_cut * (text.count('"') % 2)) is not None:
        dialect = replace(dialect, quote="")  # tab-separated prose is often written without quoting
    padded = separator == " " or (dialect.quote and re.search(rf"{mark} +{dialect.quote}", text))
    return replace(dialect, padded=bool(padded))


def _score(dialect: Dialect, text: str, *, is_csv: bool) -> Score | None:
    """The share of rows that split alike, the share of their cells that are values, and whether the first agrees."""
    rows = [row for row in dialect.head(text) if any(row)]
    if (width := usual_width(rows)) < 2:
        split_header = is_csv and dialect.separator != " " and rows and len(rows[0]) > 1 and all(map(_is_name, rows[0]))
        return (0.0, 0.0, True) if split_header else None
    body = [row for row in rows if len(row) == width]
    share, seen = len(body) / len(rows), [cell for row in body[-20:] for cell in row[:COLUMNS_SEEN]]
    values = sum(map(is_value, seen)) / len(seen)
    if dialect.separator == " ":
        # Prose and names have spaces too, but not the same number in every row, nor numbers in fixed places.
        numeric = any(all(is_value(row[at]) for row in body[-20:] if row[at] not in ("?", "NA")) for at in range(width))
        plausible = share >= AGREEING and numeric and (len(rows[0]) > 1 or width > 2)
        plausible = plausible or (share == 1 and len(rows) > 10 and ('"' in text or 2 * len(set(seen)) < len(seen)))
        plausible = plausible or (rows[1:] == body and len(rows[0]) == width - 1 and text.startswith('"'))  # from R
    elif dialect.separator == "," and width == 2 and len(rows[0]) == 1 and len(rows[1]) == 2 and is_value(rows[1][0]):
        plausible = not all(is_value(",".join(row)) for row in body)  # or else one column with decimal commas
    else:
        plausible = share >= AGREEING or (is_csv and len(rows[0]) > 1 and all(map(_is_name, rows[0])))
    return (share, round(values, 1), len(rows[0]) == width) if plausible else None


def _is_name(cell: str) -> bool:
    return len(cell.split()) <= 3


def has_decimal_commas(rows: list[Row]) -> bool:
    """Whether some column can only be read with a comma for its decimal mark."""
    comma, point = (re.compile(PATTERNS[mark]).fullmatch for mark in ",.")
    columns = ([cell for cell in column if cell not in ("", "?", "NA")] for column in zip(*rows, strict=True))
    return any(all(map(comma, each)) and not all(map(point, each)) for each in columns if "," in "".join(each))
