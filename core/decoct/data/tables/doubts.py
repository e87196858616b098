"""Faults that show only in a whole column: measurements that came out as words, and cells that are not of its kind."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.tables import cells, numbers
from decoct.data.tables.parsing import stray_message
from decoct.data.tables.profile import SAMPLED, Profile
from decoct.data.tables.spellings import ENOUGH, MOSTLY, Spelling, without_empties
from decoct.data.tables.store import BatchStore
from decoct.options import ReadOptions

RARE = 0.01  # of the rows. A commoner word among a few numbers is a category of its own.
FEWEST_ROWS, FEWEST_NUMBERS = 20, 3  # that make one word a slip
NUMBER = "|".join(numbers.PATTERNS.values())
# A number with any bound, flag or unit. But a whole one before capitals is more often a seat or a postcode.
MEASUREMENT = rf"^[<>~≈≤≥=\p{{Sc}} ]*({NUMBER}) ?([\pL\p{{Sc}}°%*+†(\[][^\s0-9]{{0,7}}[23]?)?$"
CODE = r"^[0-9]+ ?[A-Z]+$"
FRACTION = r"^[+-]?[0-9]+[.,][0-9]+$"
NUMBER_LIST = r"^\[[-+0-9.eE,'\s\[\]]*[0-9][.'\s\]]*\]$"


def problem_of(
    column: Profile, store: BatchStore, options: ReadOptions, *, typed: bool
) -> tuple[str, str | None] | None:
    """Why the column cannot be used as it was read, and the option that settles that."""
    name, given = column.name, options.kind_of(column.name)
    if (
        cells.is_number(column.type)
        and column.low is not None
        and not np.isfinite([1.0 * column.low, 1.0 * column.high]).all()
    ):
        return infinite_message(name, _first(store, name, pc.is_inf)[0]), None
    if given == "integer" and not column.whole:
        row, value = _first(store, name, lambda values: pc.not_equal(values, pc.round(values)))
        return f"kinds says that {name!r} holds integers, but data row {row + 1:,} has {value}. Give 'number'.", None
    # In a typed source, words that serve as categories were chosen over numbers.
    if given or column.values is None or not cells.is_text(column.type) or (typed and column.kind == "category"):
        return None
    if column.kind != "category" and _share(column.values[:SAMPLED], NUMBER_LIST) >= MOSTLY:
        row, value = _first(store, name, lambda values: pc.match_substring_regex(values, NUMBER_LIST))
        return (
            f"Column {name!r} holds lists of numbers as text, such as {value!r:.40} in data row {row + 1:,}. Save them "
            f"as numbers, in Parquet or JSON Lines, or ignore the column. kinds={{{name!r}: 'text'}} keeps the text."
        ), "kinds"
    if (stray := _stray_among_numbers(column, options)) is not None:
        return stray_message(
            name, Spelling("number"), *_first(store, name, lambda each: pc.equal(each, stray))
        ), "kinds"
    return None


def infinite_message(name: str, row: int) -> str:
    return f"Column {name!r} holds infinity in data row {row + 1:,}. Correct or empty that cell, or ignore the column."


def _stray_among_numbers(column: Profile, options: ReadOptions) -> str | None:
    """The cell that keeps a column of measurements from being read as numbers."""
    assert column.values is not None and column.counts is not None
    spelt = column.values[:SAMPLED]
    if _share(spelt, "[0-9]") <= 0.5:
        return None
    present = (values := without_empties(spelt, options)).is_valid()
    spelt, values, counts = spelt.filter(present), values.filter(present), column.counts[:SAMPLED][cells.mask(present)]
    spelling = Spelling.of("number", values, options)
    fits = cells.mask(spelling.parse(values).is_valid())
    if column.kind != "category" and _share(values, FRACTION) > 0.5:
        padded = cells.mask(pc.match_substring_regex(values, numbers.PADDED))
        return next(iter(spelt.filter(~fits | padded)[:1].to_pylist()), None)
    if fits.all() or numbers.are_codes(values.filter(fits)):
        return None
    words, rows, strays = values.filter(~fits), counts.sum(), counts[~fits].sum()
    slip = (
        rows >= FEWEST_ROWS
        and strays <= max(1, RARE * rows)
        and fits.sum() >= FEWEST_NUMBERS
        and not (spelling.unit.isalpha() or _share(words, "[0-9]"))
    )
    marked = (
        len(values) >= ENOUGH
        and (column.kind != "category" or 2 * strays < rows)
        and _share(values.filter(pc.invert(pc.match_substring_regex(values, CODE))), MEASUREMENT, len(values)) >= MOSTLY
    )
    return spelt.filter(~fits)[0].as_py() if slip or marked else None


def _share(values: pa.Array, pattern: str, among: int | None = None) -> float:
    return int(pc.match_substring_regex(values, pattern).true_count) / max(among or len(values), 1)


def _first(store: BatchStore, name: str, test: Callable[[pa.Array], pa.Array]) -> tuple[int, str]:
    """The row and the text of the column's first cell that passes `test`, as some cell does."""
    hits = (
        (start, batch[name], cells.per_value(batch[name], test))
        for start, batch in zip(store.starts, store, strict=False)
    )
    start, column, hit = next(each for each in hits if each[2].true_count)
    row = pc.index(hit, True).as_py()
    return start + row, str(column[row].as_py())
