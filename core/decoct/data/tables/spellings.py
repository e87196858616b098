"""Works out what a column of text spells: numbers, dates, booleans, or just text."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.labels import NO, YES
from decoct.data.tables import cells, numbers
from decoct.data.tables.dates import ORDERS, from_digits, parse_dates
from decoct.options import ReadOptions

MOSTLY = 0.9  # where this share of the distinct values parses, the others are slips rather than categories
ENOUGH = 15  # distinct values. Fewer, such as 1, 2 and "3+", or 9th and 10th, are categories.
DAY_FIRST = r"^[0-9]{1,2}\.[0-9]{1,2}\."  # every country that writes dates with points puts the day first


@dataclass(frozen=True)
class Spelling:
    """`ways` are the decimal marks or date orders that fit. More than one makes `example` ambiguous."""

    kind: Literal["number", "date", "boolean"]
    ways: tuple[str, ...] = ()
    unit: str = ""
    example: str = ""
    given: bool = False  # by `kinds`, which admits spellings that could be something else
    marked: str = ""  # a cell with a mark beside its number, if such marks are dropped
    last_year: int = 2099

    @staticmethod
    def of(kind: str, values: pa.Array, options: ReadOptions, *, given: bool = False) -> "Spelling":
        """The spelling of this `kind` that the most `values` fit."""
        if kind == "boolean":
            return Spelling("boolean", given=given)
        if kind == "date":
            return replace(_date_spelling(from_digits(values) if given else values, options), given=given)
        spelling, unmarked = _number_spelling(values), numbers.without_marks(values)
        marked = values.filter(pc.not_equal(values, unmarked))
        if given and not spelling.unit and 0 < len(marked) <= len(values) / 2:  # more may well be mixed units
            spelling = replace(_number_spelling(unmarked), marked=marked[0].as_py())
        return replace(spelling, given=given)

    @property
    def way(self) -> str | None:
        return self.ways[0] if self.ways else None

    @property
    def option(self) -> str:
        return "decimal" if self.kind == "number" else "date_order"

    def settle(self, way: str | None) -> "Spelling":
        """This spelling with the way that an option or the other columns point to, if it fits."""
        if way in self.ways:
            return replace(self, ways=(way,))
        # With nothing to the contrary, 1.234 is not a thousand.
        return replace(self, ways=(".",)) if "." in self.ways and "," not in self.example else self

    def parse(self, values: pa.Array) -> pa.Array:
        """Cleaned text as values of this kind, with null for what does not fit."""
        if self.kind == "number":
            values = numbers.without_marks(values) if self.marked else values
            return numbers.parse_numbers(values, self.way or ".", self.unit)
        if self.kind == "date":
            return parse_dates(from_digits(values) if self.given else values, self.way, self.last_year)
        no, yes = (NO, YES) if self.given else (("false",), ("true",))
        answers = pa.array([False] * len(no) + [True] * len(yes))
        return answers.take(pc.index_in(pc.ascii_lower(values), pa.array([*no, *yes])))

    def doubt(self, name: str) -> str | None:
        """Why the column `name` cannot be read without an option."""
        if len(self.ways) < 2:
            return None
        cause = "a decimal or a thousands mark" if self.kind == "number" else "the day or the month first"
        choices = " or ".join(f'{self.option}="{way}"' for way in self.ways)
        return f"Column {name!r} is ambiguous: {self.example!r} may have {cause}. Give {choices}."


def without_empties(values: pa.Array, options: ReadOptions) -> pa.Array:
    """Text that should spell numbers or dates, cleaned, with null for every way of writing none."""
    values = cells.clean(values, cells.empty_spellings(options))
    return cells.blank_out(values, pc.is_in(pc.ascii_lower(values), pa.array(cells.EMPTY_AMONG_NUMBERS)))


def infer(name: str, distinct: pa.Array, options: ReadOptions, *, typed: bool) -> Spelling | None:
    """The spelling of a column with these `distinct` values, or None for text.

    In a `typed` source, such as a DataFrame, text was chosen over numbers, so it takes more to overrule that.
    """
    values = without_empties(distinct, options).drop_null()
    if (kind := options.kind_of(name)) is not None:
        return None if kind in cells.WORD_KINDS else Spelling.of(kind, values, options, given=True)
    if not len(values):
        return None
    if not typed and not Spelling("boolean").parse(values).null_count:
        return Spelling("boolean")
    if not _enough(pc.match_substring_regex(values, r"\p{Nd}|(?i:^[+-]?inf)").true_count, values):
        return None
    if numbers.are_codes(values):
        return None
    only_dates = typed and (len(values) < ENOUGH or not pc.ascii_is_decimal(distinct).false_count)
    for spelling in (Spelling.of(kind, values, options) for kind in ("number", "date")[only_dates:]):
        worded = re.search(r"[^\W\d]", spelling.unit) and len(values) < ENOUGH
        if not worded and _enough(len(values) - spelling.parse(values).null_count, values):
            return spelling
    return None


def _number_spelling(values: pa.Array) -> Spelling:
    unit = numbers.unit_of(values)
    bare = numbers.bare(values, unit)
    counts = {mark: numbers.fits(bare, mark).true_count for mark in numbers.PATTERNS}
    marks = tuple(mark for mark, count in counts.items() if count == max(counts.values()))
    marked = values.filter(pc.and_(numbers.fits(bare, marks[0]), pc.match_substring_regex(bare, "[.,]")))
    return Spelling("number", marks, unit, marked[0].as_py()) if len(marked) else Spelling("number", (), unit)


def _date_spelling(values: pa.Array, options: ReadOptions) -> Spelling:
    unread = values.filter(parse_dates(values, None).is_null())
    parsed = {order: parse_dates(unread, order) for order in ORDERS}
    fewest = min(each.null_count for each in parsed.values())
    if fewest == len(unread):
        return Spelling("date")
    orders = [order for order in ORDERS if parsed[order].null_count == fewest]
    if options.date_order in orders:
        orders = [options.date_order]
    elif "dmy" in orders and not pc.match_substring_regex(unread, DAY_FIRST).false_count:
        orders = ["dmy"]
    elif len(orders) > 1:
        orders = [order for order in orders if order != "ymd"]  # which is rare with a two-digit year
    differing = unread.filter(pc.not_equal(parsed[orders[0]], parsed[orders[-1]]))
    if len(orders) > 1 and len(differing):
        return Spelling("date", tuple(orders), example=differing[0].as_py())
    return Spelling("date", (orders[0],))


def _enough(parsed: int, values: pa.Array) -> bool:
    return parsed == len(values) or parsed >= max(ENOUGH, MOSTLY * len(values))
