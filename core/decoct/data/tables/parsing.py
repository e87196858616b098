"""Columns of text to numbers, dates or booleans, once the whole table has settled how they are spelt."""

from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.tables import cells
from decoct.data.tables.dates import fitting_last_year, short_years
from decoct.data.tables.spellings import Spelling, without_empties
from decoct.errors import InputError
from decoct.options import ReadOptions


@dataclass
class Settled:
    spellings: dict[str, Spelling]
    problems: dict[str, tuple[str, str | None]] = field(default_factory=dict)  # the message, and the settling option
    found: dict[str, Any] = field(default_factory=dict)  # read options that the cells settled
    notes: list[str] = field(default_factory=list)


def settle(
    spellings: dict[str, Spelling], samples: dict[str, pa.Array], options: ReadOptions, decimal: str | None
) -> Settled:
    """Resolves ambiguous columns by the options, or else by the table's other columns if those agree."""
    result = Settled(dict(spellings))
    for option, usual in (("decimal", decimal), ("date_order", None)):
        group = {name: each for name, each in spellings.items() if each.ways and each.option == option}
        shown = {each.ways[0] for each in group.values() if len(each.ways) == 1}
        way = getattr(options, option) or (None if len(shown) > 1 else next(iter(shown), usual))
        for name, spelling in group.items():
            result.spellings[name] = spelling.settle(way)
            if doubt := result.spellings[name].doubt(name):
                result.problems[name] = doubt, option
        if group and way is not None:
            result.found[option] = way
    _settle_century(result, samples, options)
    for name, spelling in spellings.items():
        if spelling.unit:
            result.notes.append(f"Column {name!r} was read as numbers, without its unit {spelling.unit!r}.")
        if spelling.marked:
            result.notes.append(f"Column {name!r} was read as numbers, without marks as in {spelling.marked!r:.60}.")
    return result


def _settle_century(result: Settled, samples: dict[str, pa.Array], options: ReadOptions) -> None:
    dates = {name: each for name, each in result.spellings.items() if each.kind == "date"}
    last = options.last_year
    if last is None:
        found = (short_years(without_empties(samples[name], options), each.way) for name, each in dates.items())
        if not (years := set[int]().union(*found)):
            return
        result.found["last_year"] = last = fitting_last_year(years)
        read = sorted(last - (last - year) % 100 for year in years)
        result.notes.append(f"Two-digit years were read as {read[0]} to {read[-1]}. last_year overrules that.")
    result.spellings |= {name: replace(each, last_year=last) for name, each in dates.items()}


def parse_column(column: pa.Array, spelling: Spelling, options: ReadOptions) -> tuple[pa.Array, tuple[int, str] | None]:
    """The column's values, and the row and text of the first cell that does not fit."""
    coded = column if pa.types.is_dictionary(column.type) else None
    text = without_empties(cells.as_text(column if coded is None else coded.dictionary), options)
    values = spelling.parse(text)
    stray = pc.and_(values.is_null(), text.is_valid())
    if coded is not None:
        values, stray = values.take(coded.indices), stray.take(coded.indices)
    if not stray.true_count:
        return values, None
    row = pc.index(stray, True).as_py()
    return values, (row, str(column[row].as_py()))


def parse_as(kind: str, name: str, column: pa.Array, options: ReadOptions) -> tuple[pa.Array, str]:
    """New data's text as the numbers or dates that the training data had in this column, and its unit."""
    values = without_empties(cells.as_text(column).unique(), options).drop_null()
    spelling = Spelling.of(kind, values, options, given=options.kind_of(name) is not None)
    settled = settle({name: spelling}, {name: values}, options, None)
    parsed, stray = parse_column(column, settled.spellings[name], options)
    if stray or settled.problems:
        raise InputError(stray_message(name, spelling, *stray) if stray else settled.problems[name][0])
    return parsed, spelling.unit


def stray_message(name: str, spelling: Spelling, row: int, value: str) -> str:
    cell, gap = f"data row {row + 1:,} has {value!r:.60}", f"read it as an empty cell with missing={value!r:.60}"
    if spelling.given:
        return f"kinds says that {name!r} holds {spelling.kind}s, but {cell}. Correct it, {gap}, or give another kind."
    marks = f"kinds={{{name!r}: 'number'}} drops marks beside numbers, and 'category' keeps cells as they are"
    kinds = marks if spelling.kind == "number" else f"kinds={{{name!r}: 'category'}} keeps cells as they are"
    return f"Column {name!r} holds {spelling.kind}s, but {cell}. Correct it, {gap}, or ignore the column. {kinds}."
