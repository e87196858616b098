"""Where a table starts among a file's first rows, and whether it has a header. For text files and sheets alike."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.formats.series import is_series
from decoct.data.formats.units import is_unit, units_by_name
from decoct.data.tables import cells, dates, numbers
from decoct.options import ReadOptions

LAYOUT_ROWS = 200  # rows that show a table's layout
COLUMNS_SEEN = 60  # and columns, half from each end
MOST_TITLE_ROWS = 50
MOSTLY_VALUES = 0.7  # the share that makes a column one of numbers or dates, even if it has a header and slips
_AFFIXED = rf"[(\u2212+-]?[$€£¥]? ?({numbers.PATTERNS['.']}|{numbers.PATTERNS[',']})( ?[%$€£¥]|[)-])?"
_VALUE = re.compile(rf"{_AFFIXED}|{dates.PATTERN}|[0-9]{{1,2}}:[0-9]{{2}}(:[0-9.]+)?|true|false")
_EMPTY = {each.lower() for each in (*cells.EMPTY, *cells.SPREADSHEET_ERRORS, *cells.EMPTY_AMONG_NUMBERS)}
_GAP = "?"
_TOTAL = r"(?i)^((grand|overall) )?(totals?|totale|totaal|sum|summe|gesamt|итого|合计|合計):?$"

Row = list[str]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # the first row of data
    notes: list[str]
    has_header: bool = True
    units: dict[str, str] = field(default_factory=dict)


def is_value(cell: str) -> bool:
    """Whether `cell` spells a number, date, time or boolean."""
    return len(cell) < 50 and _is_value(cell)


@lru_cache(maxsize=2**14)
def _is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell.lower()) is not None


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells. In a tie the wider wins, since titles are short."""
    counts = Counter(len(row) for row in rows if any(row))
    return max(counts, key=lambda width: (counts[width] + (width > 1), width), default=0)


def find_layout(rows: list[Row], options: ReadOptions) -> Layout:
    """`rows` are the first rows after any `skip_lines`, with their cells stripped."""
    # The user's own words for a gap must not pass for names or units.
    gaps = set(cells.empty_spellings(options))
    written, rows = rows, [[_GAP if cell and cell in gaps else cell for cell in row] for row in rows]
    width = usual_width(rows)
    body = [row for row in rows if len(row) == width and any(row)]
    seen = sorted({*range(min(width, COLUMNS_SEEN // 2)), *range(max(width - COLUMNS_SEEN // 2, 0), width)})
    columns = {at: [row[at] for row in body if row[at].lower() not in _EMPTY] for at in seen}
    typed = [at for at, each in columns.items() if _are_values(each[min(len(each) // 2, MOST_TITLE_ROWS) :])]
    used = sum(any(row[at] for row in body) for at in range(width))
    short = _short_header(rows, width, typed) if options.header is not False else None
    if short is not None:
        rows[short] = ["", *rows[short]]

    top = first = next((number for number, row in enumerate(rows) if any(row)), 0)
    worded = _worded_rows(rows, width, used, typed) if short is None else [short]

    def below(at: int) -> list[Row]:
        return [row for row in rows[at + 1 :] if len(row) == width and any(row)]

    def has_header(at: int) -> bool:
        return options.header if options.header is not None else at in worded or _is_header(rows[at], below(at), typed)

    if options.skip_lines is None:
        titles = list(takewhile(lambda row: _is_title(row, width, used, typed), rows[:-1][:MOST_TITLE_ROWS]))
        # A comment is a header only if nothing else is.
        plain = [at for at in worded if not rows[at][0].startswith("#")]
        first = max(plain or worded, key=lambda at: (_new_words(rows[at], below(at)), -at), default=len(titles))
        # With neither a header nor a gap below it, a row that only looks sparse is data.
        if not worded and not has_header(first) and all(len(row) == width and any(row) for row in titles[top:]):
            first = top
    header = has_header(first)
    has_second = header and first + 1 < len(rows) and len(rows[first + 1]) == width and options.skip_lines is None
    units = has_second and _is_units(rows[first + 1], below(first + 1), typed)

    notes = [f"The row {_quoted(row)} above the table was skipped." for row in written[:first] if any(row)][:5]
    if units:
        notes.append(f"The row {_quoted(written[first + 1])} under the header was skipped, as units.")
    if not header:
        notes.append("The first row was read as data, not as column names. header=true overrules that.")
        return Layout([cells.default_name(position) for position in range(width)], first, notes, has_header=False)
    if options.header is None and any(map(is_value, rows[first])):
        notes.append("The first row was read as column names, although it holds numbers. header=false overrules that.")
    if first == short:
        notes.append("The header is one name short, so the first column was taken for the rows' names.")
    names = _names([""] * (first == short) + written[first], body)
    return Layout(names, first + 1 + units, notes, units=units_by_name(names, rows[first + 1] if units else []))


def _short_header(rows: list[Row], width: int, typed: list[int]) -> int | None:
    """The row just above the full ones, if it names all columns but a first of the rows' names, as R writes it."""
    at = next((number for number, row in enumerate(rows) if len(row) == width and any(row)), 0) - 1
    if at < 0 or len(rows[at]) != width - 1 or not all(rows[at]) or rows[at][0].startswith("#"):
        return None
    row, body = ["", *rows[at]], [each for each in rows[at + 1 :] if len(each) == width]
    if not any(each[-1] for each in body):  # each row ends with a separator
        return None
    words, values = _words_and_values(body[0], typed)
    keys = len({each[0] for each in body})
    # One word over two columns is more often a title. Only R's own row names, or numbers below it, say otherwise.
    if width == 2 and (keys < len(body) or " " in row[1] or not (values or body[0][0] == "1")):
        return None
    # Without such keys the missing name could be any column's. And a header below makes this row a title.
    if words > values or (keys < len(body) and (0 in typed or 2 * keys < len(body))):
        return None
    return at if not any(map(is_value, row)) or _is_header(row, body, [each for each in typed if each]) else None


def _names(header: Row, body: list[Row]) -> list[str]:
    """A name for each column of `body`, where a usual habit explains why `header` has more or fewer."""
    width = len(body[0]) if body else len(header)
    names = [" ".join(name.splitlines()) for name in header]
    if names[:1] == ["#"] and len(names) == width + 1:  # numpy.savetxt writes the header as a comment
        names = names[1:]
    elif len(names) == width - 1 and not any(row[-1] for row in body):  # each row ends with a separator
        names = [*names, ""]
    elif not any(names[width:]):
        names = names[:width]
    return cells.distinct_names([name.removeprefix("# ") for name in names[:1]] + names[1:])


def _new_words(row: Row, below: list[Row]) -> int:
    """How many different cells could be names, since they are not found again in their columns."""
    return len({cell for at, cell in enumerate(row) if cell and not _recurs(cell, at, below)})


def _recurs(cell: str, at: int, below: list[Row]) -> bool:
    return any(row[at : at + 1] == [cell] for row in below)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _are_values(column: list[str]) -> bool:
    return bool(column) and sum(map(is_value, column)) >= MOSTLY_VALUES * len(column)


def _words_and_values(row: Row, typed: list[int]) -> tuple[int, int]:
    """How many of the columns of values have a word in `row`, and how many a value."""
    found = [is_value(row[at]) for at in typed if at < len(row) and row[at].lower() not in _EMPTY]
    return found.count(False), found.count(True)


def _worded_rows(rows: list[Row], width: int, used: int, typed: list[int]) -> list[int]:
    """The rows before the data that are mostly filled, and have words over the columns of values."""
    found: list[int] = []
    for number, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if not any(row) and number + 1 < len(rows) and _words_and_values(rows[number + 1], typed)[0] == len(typed) > 0:
            found = []  # a gap, and then a header: all before it was a title
        if abs(len(row) - width) > 1 or 2 * _filled(row) <= used:
            continue
        words, values = _words_and_values(row, typed)
        if words > values:
            found.append(number)
        elif values and len(row) == width and (found or not _has_gap_soon(rows, number)):
            break
    return found


def _has_gap_soon(rows: list[Row], number: int) -> bool:
    """Whether this row, such as "Exported,2024-01-31", is in a short block of its own at the top."""
    return any(not any(row) for row in rows[number:10])


def _is_title(row: Row, width: int, used: int, typed: list[int]) -> bool:
    if not any(row) or (row[0].startswith("#") and width > 1 and (len(row) != width or _filled(row) == 1)):
        return True
    if len(row) != width:
        return 2 * len(row) <= width and not all(map(is_value, filter(None, row)))
    return 2 * _filled(row) <= used and not _words_and_values(row, typed)[1] and (used > 2 or not row[-1])


def _is_units(row: Row, below: list[Row], typed: list[int]) -> bool:
    """It takes a known unit to skip a row. Other words stay data, and are then reported in their columns."""
    words = {at: cell for at, cell in enumerate(row) if cell.lower() not in _EMPTY}
    if _words_and_values(row, typed)[1] or any(_recurs(cell, at, below) for at, cell in words.items()):
        return False
    return any(is_unit(cell) for at, cell in words.items() if at in typed)


def _is_header(row: Row, body: list[Row], typed: list[int]) -> bool:
    """For a first row with few words over columns of values, or a table without such columns."""
    if not body or len(row) != len(body[0]):
        return not any(map(is_value, row))
    columns = [Counter(each[at] for each in body) for at in range(len(row))]
    # A category's name recurs below it, and a column's name does not.
    recurs = [
        row[at] in each for at, each in enumerate(columns) if row[at] and 2 * len(each) <= len(body) and at not in typed
    ]
    if not typed:
        return 2 * sum(recurs) < len(recurs) if recurs else all(len(cell.split()) < 3 for cell in row)
    if any(recurs):
        return False
    first = [at for at in typed if at < COLUMNS_SEEN // 2]  # those from the other end are not next to these
    if is_series([row[at] for at in first], [[each[at] for at in first] for each in body]):
        return True
    return _words_and_values(row, typed)[0] > 0 and len(set(row)) == len(row)


def _quoted(row: Row) -> str:
    return f"{' '.join(filter(None, row))!r:.80}"


def without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    if not len(batch) or not all(column.null_count for column in batch.columns):
        return batch
    filled = batch.columns[0].is_valid()
    for column in batch.columns[1:]:
        filled = pc.or_(filled, column.is_valid())
    return batch.filter(filled)


def without_totals(last: pa.RecordBatch, notes: list[str]) -> pa.RecordBatch:
    """The `last` batch, without a final row of "Total" and numbers."""
    row = [column for column in last.columns if len(last) and column[-1].is_valid]
    texts = [(column, column[-1].as_py()) for column in row if cells.is_text(column.type)]
    words = [(column, cell) for column, cell in texts if not is_value(cell)]
    if len(row) < 2 or len(words) != 1 or not re.match(_TOTAL, words[0][1]):
        return last
    column, word = words[0]
    if pc.equal(cells.plain(column), word).true_count > 1:
        return last
    notes.append(f"The last row, {word!r}, was left out as a row of totals.")
    return last.slice(0, len(last) - 1)
