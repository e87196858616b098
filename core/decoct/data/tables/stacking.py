"""A table with an earlier set's rows under its own: in the earlier columns' names and order, and in common types."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.labels import as_flags, no_and_yes
from decoct.data.preparation import Preparation
from decoct.data.roles import listed
from decoct.data.source import Source
from decoct.data.tables import cells
from decoct.data.tables.columns import CategoryColumn, Column, NumberColumn
from decoct.data.tables.frames import to_batch
from decoct.data.tables.matching import positions_among
from decoct.data.tables.table_preparation import Plan, TablePreparation
from decoct.data.tables.table_source import TableSource
from decoct.errors import InputError
from decoct.options import Kind, Options, ReadOptions


def stacked_tables(
    source: Source, preparation: Preparation, rows: pd.DataFrame, options: Options
) -> tuple[Source, Options]:
    """The caller gives it its labels and weights."""
    assert isinstance(source, TableSource) and isinstance(preparation, TablePreparation)
    plan, table, roles = preparation.plan, source.table, source.roles
    columns, here = {each.name: each for each in plan.columns}, _names_here(source, preparation)
    old = dict(zip(columns, to_batch(rows).columns, strict=True))
    left_out = {here[at] for at in roles.ignore} | {each for each in plan.input_names if each not in columns}
    order = [each for each in dict.fromkeys([*plan.input_names, *columns, *here]) if each in here]
    _check_columns(plan, here, left_out, labelled_apart=bool(source.added_labels))

    schema, nothing = table.store[0].schema, pa.nulls(len(rows))
    earlier = {name: nothing if name in left_out else old[name] for name in order}
    types = {name: _common_type(earlier[name], schema.types[here.index(name)], columns.get(name)) for name in order}

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in table.store:
            own = {name: _respelt(batch[here.index(name)], columns.get(name), table.read_options) for name in order}
            yield pa.record_batch({name: _cast(own[name], types[name]) for name in order})
        yield pa.record_batch({name: _cast(earlier[name], types[name]) for name in order})

    both, kinds = copy(source), {name: kind for name in order if (kind := _settled_kind(columns.get(name), plan))}
    both.table = table.holding(batches(), kinds)
    both.table.keys = {name: each.key for name, each in columns.items()}
    for name in order:
        dtype, before = table.dtypes[schema.names[here.index(name)]], columns.get(name)
        both.table.dtypes[name] = dtype if before and before.dtype == dtype else None
    both.summary, both.rows = both.table.summary(), both.table.store.rows
    both.summary.labelled = source.summary.labelled

    named = {role: here[at] for role in ("group", "weight") if (at := getattr(roles, role)) is not None}
    label = [] if source.added_labels else plan.labels
    both.roles = replace(
        roles,
        label=tuple(map(order.index, label)),
        ignore=tuple(at for at, name in enumerate(order) if name in left_out),
        text=None if plan.text is None else order.index(plan.text),
        group=order.index(named["group"]) if "group" in named else None,
        weight=order.index(named["weight"]) if "weight" in named else None,
    )
    if source.spelt_labels is not None:
        both.added_labels = plan.labels if source.added_labels else []
        spelt = np.column_stack([np.array(old[name].to_pylist()) for name in plan.labels])
        both.spelt_labels = np.concatenate([source.spelt_labels, spelt.reshape(-1, *source.spelt_labels.shape[1:])])
        if source.flag_spellings:
            both.flag_spellings = list(map(no_and_yes, both.spelt_labels.T, as_flags(both.spelt_labels).T))
    ignore = [name for name in order if name in left_out and name not in named.values()]
    by_name = {"label": label[0] if len(label) == 1 else label or None, "ignore": ignore or None, "text": plan.text}
    given = {
        name: kind for name, kind in (options.kinds or {}).items() if name in order or name not in plan.input_names
    }
    return both, options.model_copy(update=by_name | named | {"kinds": given or None})


def _names_here(source: TableSource, preparation: TablePreparation) -> list[str]:
    """The new table's columns, under the earlier names."""
    plan, here = preparation.plan, list(preparation.matched_columns(source.summary)[1])
    for at, name in zip(source.roles.label, plan.labels, strict=False):
        if here[at] != name and (name in plan.input_names or here[at] in plan.labels):
            raise InputError(f"The label of previous is {listed(plan.labels)}, not {here[at]!r}. Leave label out.")
        here[at] = name  # the earlier labels were given apart from their table
    return here


def _check_columns(plan: Plan, here: list[str], left_out: set[str], *, labelled_apart: bool) -> None:
    shown = [each.name for each in plan.columns if not (labelled_apart and each.name in plan.labels)]
    if absent := [name for name in shown if name not in here and name in (*plan.features, plan.text)]:
        raise InputError(f"The new rows lack the columns {listed(absent)}, which previous has. Add them.")
    if extra := [name for name in here if name not in shown and name not in left_out]:
        raise InputError(f"The new rows have the columns {listed(extra)}, which previous lacks. Name them in ignore.")


def _common_type(old: pa.Array, new: pa.DataType, column: Column | None) -> pa.DataType:
    if column is None or old.null_count == len(old):
        return new
    ours, theirs = (each.value_type if pa.types.is_dictionary(each) else each for each in (column.arrow_type, new))
    if ours == theirs:
        return new
    if theirs == pa.null():
        return ours
    if cells.is_number(ours) and cells.is_number(theirs):
        return pa.int64() if pa.types.is_integer(ours) and pa.types.is_integer(theirs) else pa.float64()
    if pa.types.is_timestamp(ours) and pa.types.is_timestamp(theirs) and bool(ours.tz) == bool(theirs.tz):
        return pa.timestamp("ns" if "ns" in (ours.unit, theirs.unit) else "us", ours.tz)
    if cells.is_text(ours) or (isinstance(column, CategoryColumn) and cells.is_text(theirs)):
        return cells.TEXT  # one batch of codes may happen to be all digits
    raise InputError(
        f"Column {column.name!r} holds {_in_words(theirs)} in the new rows, and {_in_words(ours)} in previous. "
        "Spell them alike, or name it in ignore."
    )


def _in_words(kind: pa.DataType) -> str:
    return "text" if cells.is_text(kind) else "numbers" if cells.is_number(kind) else f"{kind} values"


def _respelt(new: pa.Array, column: Column | None, options: ReadOptions) -> pa.Array:
    """Categories that another reader made numbers or booleans of, in their earlier spelling."""
    if not isinstance(column, CategoryColumn) or not cells.is_text(column.arrow_type) or cells.is_text(new.type):
        return new
    known = pa.array(column.values, cells.TEXT)
    return pc.coalesce(known.take(positions_among(known, cells.plain(new), column.name, options)), cells.spelt_out(new))


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.type == kind:
        return column
    if pa.types.is_dictionary(kind):
        return _cast(column, kind.value_type).dictionary_encode().cast(kind)
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    return cells.plain(column).cast(kind, safe=False)


def _settled_kind(column: Column | None, plan: Plan) -> Kind | None:
    """A feature stays one, and an identifier too, whatever a batch of few rows would suggest."""
    if column is None or column.name in (*plan.labels, plan.text) or column.arrow_type == pa.bool_():
        return None
    if column.name not in plan.features:
        may_be_a_key = cells.is_text(column.arrow_type) or pa.types.is_integer(column.arrow_type)
        return "identifier" if column.form == "plain" and may_be_a_key else None
    if isinstance(column, NumberColumn):
        return "date" if pa.types.is_temporal(column.arrow_type) else "number"
    return "category"
