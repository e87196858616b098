"""Finds new data's categories among the training data's, which another reader may have spelt differently."""

import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.labels import NO_AND_YES
from decoct.data.roles import listed
from decoct.data.tables import cells
from decoct.errors import InputError
from decoct.options import ReadOptions


def positions_among(known: pa.Array, seen: pa.Array, name: str, options: ReadOptions) -> pa.Array:
    """Where each of the distinct values `seen` is among the `known` ones, or null. Null is a value too."""
    ours, theirs = _spelt(known), _spelt(seen)
    if cells.is_number(seen.type) and cells.is_text(known.type):
        _refuse_merged(ours, theirs, name)
    places = pc.index_in(theirs, ours)
    if places.null_count:
        # Between a file and a DataFrame: " a" and "a", "?" and empty, True and "true", 117 and "0117".
        ours, theirs = (cells.clean(each, cells.empty_spellings(options)) for each in (ours, theirs))
        if pa.bool_() in (known.type, seen.type):
            ours, theirs = _as_truths(ours), _as_truths(theirs)
        places = pc.coalesce(places, pc.index_in(theirs, ours), pc.index_in(_by_value(theirs), _by_value(ours)))
    return places


def _spelt(values: pa.Array) -> pa.Array:
    """Whole floats are spelt as integers, which is what pandas made them from in a column with gaps."""
    if pa.types.is_floating(values.type) and pc.all(pc.less(pc.abs(values), 2.0**53)).as_py():
        whole = pc.equal(values, pc.round(values))
        return pc.if_else(whole, cells.as_text(values.cast(pa.int64(), safe=False)), cells.as_text(values))
    return cells.spelt_out(values)


def _by_value(values: pa.Array) -> pa.Array:
    """Numbers without the zeros that pandas or a spreadsheet would drop. pandas also takes None for an empty cell."""
    values = pc.replace_substring_regex(values, r"^0*([0-9]+)(?:\.0*|(\.[0-9]*[1-9])0*)?$", r"\1\2")
    return cells.blank_out(values, pc.equal(values, "None"))


def _as_truths(values: pa.Array) -> pa.Array:
    words = pa.array([word for pair in NO_AND_YES for word in pair], cells.TEXT)
    truths = pa.array(["false", "true"] * len(NO_AND_YES), cells.TEXT)
    return pc.coalesce(truths.take(pc.index_in(pc.ascii_lower(values), words)), values)


def _refuse_merged(known: pa.Array, numbers: pa.Array, name: str) -> None:
    values = _by_value(known)
    counts = values.drop_null().value_counts()
    merged = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    for number in merged.filter(pc.is_in(merged, numbers))[:1].to_pylist():
        raise InputError(
            f"Column {name!r} has the number {number}, which may be any of the training data's codes "
            f"{listed(known.filter(pc.equal(values, number)).to_pylist())}. Give the column as text, or give the file."
        )
