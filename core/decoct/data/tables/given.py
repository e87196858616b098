"""What the options `kinds` and `missing` change in a table's cells, before and after its text is parsed."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.tables import cells, numbers
from decoct.data.tables.store import BatchStore
from decoct.options import ReadOptions

PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"  # which a number spells in the same way


def before_parsing(batch: pa.RecordBatch, options: ReadOptions) -> pa.RecordBatch:
    """With each column whose type cannot be of its given kind as text, which is then parsed as that kind."""
    names = set(batch.schema.names)
    given = {name: partial(_suited, kind=kind) for name, kind in (options.kinds or {}).items() if name in names}
    return _changed(batch, given)


def after_parsing(store: BatchStore, options: ReadOptions, *, typed: bool) -> BatchStore:
    """Without the numbers that stand for empty cells, and with a text file's numbered categories as integers."""
    changes: dict[str, Callable[[pa.Array], pa.Array]] = {}
    for field in store[0].schema:
        if options.missing and cells.is_number(field.type):
            if any(
                without_gaps(batch[field.name], options).null_count > batch[field.name].null_count for batch in store
            ):
                changes[field.name] = partial(without_gaps, options=options)
        elif not typed and cells.is_text(field.type) and options.kind_of(field.name) == "category":
            fitting = (pc.match_substring_regex(cells.plain(batch[field.name]), PLAIN_INTEGER) for batch in store)
            if not any(each.false_count for each in fitting):
                changes[field.name] = lambda column: cells.plain(column).cast(pa.int64())
    if not changes:
        return store
    changed = BatchStore(store.memory_bytes)
    for batch in store:
        changed.append(_changed(batch, changes))
    return changed


def without_gaps(column: pa.Array, options: ReadOptions) -> pa.Array:
    """Numbers, with null for those that `missing` names. These match by value: -200 is -200.0."""
    gaps = _gap_numbers(tuple(options.missing_words), options.decimal or ".")
    if not len(gaps) or not cells.is_number(column.type):
        return column
    floats = column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False)
    return cells.blank_out(column, pc.is_in(floats, gaps.cast(floats.type, safe=False)))


@lru_cache(maxsize=16)
def _gap_numbers(words: tuple[str, ...], decimal: str) -> pa.Array:
    marks = sorted(numbers.PATTERNS, key=lambda mark: mark != decimal)
    readings = (numbers.parse_numbers(pa.array(words, cells.TEXT), mark) for mark in marks)
    return pc.coalesce(*(each.cast(pa.float64(), safe=False) for each in readings)).drop_null()


def _changed(batch: pa.RecordBatch, changes: Mapping[str, Callable[[pa.Array], pa.Array]]) -> pa.RecordBatch:
    for name, change in changes.items():
        batch = batch.set_column(batch.schema.get_field_index(name), name, change(batch[name]))
    return batch


def _suited(column: pa.Array, kind: str) -> pa.Array:
    if kind == "identifier" or (kind == "category" and not pa.types.is_temporal(column.type)):
        return column
    column = cells.plain(column)
    if kind in ("number", "integer") and column.type == pa.bool_():
        return column.cast(pa.int64())
    fits = {"number": cells.is_number, "integer": cells.is_number, "date": pa.types.is_temporal}.get(kind)
    return column if column.type == pa.null() or (fits and fits(column.type)) else cells.spelt_out(column)
