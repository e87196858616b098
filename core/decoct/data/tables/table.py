"""A table that has been read: typed batches, and what is known of each column."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from decoct.data.limits import Limits
from decoct.data.summary import SAMPLE_COLUMNS, SAMPLE_ROWS, Summary
from decoct.data.tables import cells
from decoct.data.tables.column_order import merged_order
from decoct.data.tables.doubts import problem_of
from decoct.data.tables.given import after_parsing, before_parsing
from decoct.data.tables.kinds import settle_kinds
from decoct.data.tables.parsing import Settled
from decoct.data.tables.profile import Profile, profile
from decoct.data.tables.store import BatchStore
from decoct.data.tables.unify import unify
from decoct.errors import InputError
from decoct.options import Kind, ReadOptions

HELD_BATCH_BYTES = 64 * 2**20  # the rest waits in a temporary file, so that the API can read an upload of any size
LONGEST_SAMPLE_CELL = 200  # characters


@dataclass
class Batches:
    """What a table format gives. Its batches may differ in their columns and types."""

    batches: Iterable[pa.RecordBatch]
    typed: bool  # whether the source tells numbers from text itself
    notes: list[str] = field(default_factory=list)  # which may grow while the batches are read
    found: dict[str, Any] = field(default_factory=dict)  # read options that the file itself settled
    keys: dict[str, Any] = field(default_factory=dict)  # a DataFrame's column names, where they are not text
    dtypes: dict[str, str] = field(default_factory=dict)  # and its columns' types
    units: dict[str, str] = field(default_factory=dict)  # by column, from a row under the header. Grows like the notes.
    weights: dict[int, float] = field(default_factory=dict)  # by row, where the file gives one. Grows like the notes.


def simple_batch(names: Sequence[str], columns: Iterable[pa.Array]) -> pa.RecordBatch:
    """A batch with distinct names and simple types."""
    parts = [part for name, column in zip(names, columns, strict=True) for part in cells.simplify(name, column)]
    return pa.record_batch([column for _, column in parts], names=cells.distinct_names([name for name, _ in parts]))


class Table:
    def __init__(self, given: Batches, options: ReadOptions, limits: Limits) -> None:
        self.typed, self.keys, self.weights = given.typed, given.keys, given.weights
        store, types = _gather((before_parsing(batch, options) for batch in given.batches), limits)
        options = options.model_copy(update=given.found)
        store, settled = unify(store, types, options, typed=given.typed)
        self.read_options = options.for_reading().model_copy(update=settled.found)
        self.store, self.problems = after_parsing(store, self.read_options, typed=self.typed), settled.problems
        self.profiles = profile(self.store)
        self.units = given.units | {name: each.unit for name, each in settled.spellings.items() if each.unit}
        self.notes = [*given.notes, *settled.notes, *settle_kinds(self.profiles, self.store, options)]
        for each in self.profiles:
            if problem := problem_of(each, self.store, options, typed=self.typed):
                self.problems.setdefault(each.name, problem)
        self.dtypes = {each.name: self._dtype(each, given, settled) for each in self.profiles}

    def _dtype(self, column: Profile, given: Batches, settled: Settled) -> str | None:
        """The pandas type in which to give the column back, where its Arrow type does not say."""
        if not self.typed and pa.types.is_floating(column.type) and column.whole and column.low is not None:
            return "int64" if max(-column.low, column.high) < 2**53 else None
        dtype, kind = given.dtypes.get(column.name), self.read_options.kind_of(column.name)
        kept = kind in (None, "identifier") or (kind == "category" and not cells.is_text(column.type))
        return dtype if kept and column.name not in settled.spellings else None

    def holding(self, batches: Iterable[pa.RecordBatch], kinds: dict[str, Kind] | None = None) -> Self:
        """A table of other rows, which are already parsed. `kinds` stand in for guesses that were made before."""
        other = copy(self)
        other.store, other.dtypes = BatchStore(HELD_BATCH_BYTES), dict(self.dtypes)
        for batch in filter(len, batches):
            other.store.append(batch)
        other.profiles, kinds = profile(other.store), (kinds or {}) | (self.read_options.kinds or {})
        settle_kinds(other.profiles, other.store, self.read_options.model_copy(update={"kinds": kinds}))
        return other

    def frame(self, index: Any) -> pd.DataFrame:
        """The rows at `index`, still backed by Arrow."""
        return self.store.take(index).to_pandas(types_mapper=pd.ArrowDtype, use_threads=False)

    def raw_rows(self) -> Any:
        """All the rows, as a preparation takes them."""
        return self.frame(slice(None))

    def summary(self) -> Summary:
        columns = [each.summary() for each in self.profiles]
        for column in columns:
            column.problem, column.settled_by = self.problems.get(column.name, (None, None))
            column.unit = self.units.get(column.name)
        head = self.store.take(slice(SAMPLE_ROWS)).columns[:SAMPLE_COLUMNS]
        return Summary(
            kind="table",
            rows=self.store.rows,
            shape=[self.store.rows, len(columns)],
            width=sum(column.width for column in columns),
            columns=columns,
            sample=[list(row) for row in zip(*map(_shown, head), strict=True)],
            notes=[*self.notes, *(message for message, _ in self.problems.values())],
        )


def _gather(batches: Iterable[pa.RecordBatch], limits: Limits) -> tuple[BatchStore, dict[str, set[pa.DataType]]]:
    store, orders = BatchStore(HELD_BATCH_BYTES), dict[tuple[str, ...], None]()
    types: dict[str, set[pa.DataType]] = {}
    for batch in batches:
        if not batch.num_rows:
            continue
        for name, kind in zip(batch.schema.names, batch.schema.types, strict=True):
            types.setdefault(name, set()).add(kind)
        orders[tuple(batch.schema.names)] = None
        limits.check("columns", len(types), "The table")
        limits.check("rows", store.rows + batch.num_rows, "What was read so far")
        cells_so_far = (store.rows + batch.num_rows) * len(types)  # with those that a batch lacks, which get filled in
        limits.check("unpacked_bytes", max(store.nbytes + batch.nbytes, 4 * cells_so_far), "What was read so far")
        store.append(batch)
    if not store.rows or not types:
        raise InputError("The table has no rows of data.")
    # In a batch where all of a vector's lists are empty, it has a column of its own name.
    for name in {cells.vector_of(each) for each in types if each.endswith("]")}:
        if types.get(name) == {pa.null()}:
            del types[name]
    # With a second type for every column, all batches are rewritten in the one order.
    lacking = {pa.null()} if len(orders) > 1 else set()
    return store, {name: types[name] | lacking for name in merged_order(orders) if name in types}


def _shown(column: pa.ChunkedArray) -> list[Any]:
    """Cells as JSON holds them."""
    if pa.types.is_temporal(column.type):
        return cells.spelt_out(column).to_pylist()
    if pa.types.is_floating(column.type):
        return [each if each is None or math.isfinite(each) else str(each) for each in column.to_pylist()]
    return [each[:LONGEST_SAMPLE_CELL] if isinstance(each, str) else each for each in column.to_pylist()]
