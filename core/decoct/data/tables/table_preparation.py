"""A table's rows to numbers and back. A prepared row holds the numbers, their flags for empty cells, then one-hots."""

from itertools import accumulate, pairwise
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, Field

from decoct.data.arrays import blocks
from decoct.data.preparation import Domain, Preparation
from decoct.data.roles import listed
from decoct.data.scaling import Scaling, nearest_of
from decoct.data.source import Raw
from decoct.data.summary import Summary
from decoct.data.tables import cells
from decoct.data.tables.columns import CategoryColumn, Column, FlagColumn, NumberColumn
from decoct.data.tables.frames import TEXT_COLUMN, as_frame, to_batch, to_series
from decoct.data.tables.store import batch_rows
from decoct.errors import InputError
from decoct.options import ReadOptions

AnyColumn = Column | NumberColumn | CategoryColumn | FlagColumn


class Plan(BaseModel):
    """All that was fitted."""

    columns: list[Annotated[AnyColumn, Field(discriminator="form")]]  # of `decoded`
    input_names: list[str]  # with ignored columns, and without a separate label's
    features: list[str]
    labels: list[str]
    text: str | None
    scaling: dict[str, Any]
    notes: list[str]
    read_options: ReadOptions


class TablePreparation(Preparation):
    is_table = True

    def __init__(self, plan: Plan) -> None:
        self.plan, self.notes, self.read_options = plan, plan.notes, plan.read_options
        self.has_text, self._scaling = plan.text is not None, Scaling.from_json(plan.scaling)
        by_name = {column.name: column for column in plan.columns}
        features = [by_name[name] for name in plan.features]
        self._numbers = [column for column in features if isinstance(column, NumberColumn)]
        self._categories = [column for column in features if isinstance(column, CategoryColumn)]
        gapped = [position for position, column in enumerate(self._numbers) if column.has_gaps]
        self._flags = {position: flag for flag, position in enumerate(gapped, len(self._numbers))}
        ends = list(accumulate((each.width for each in self._categories), initial=len(self._numbers) + len(gapped)))
        self.width = ends[-1]
        self.domain = self._domain([slice(*span) for span in pairwise(ends)])

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(Plan.model_validate(saved))

    def to_json(self) -> dict[str, Any]:
        return {"kind": "table", **self.plan.model_dump()}

    def apply(self, raw: Raw) -> np.ndarray:
        rows = raw if isinstance(raw, pa.RecordBatch) else as_frame(raw)
        result = np.zeros((len(rows), self.width), np.float32)
        for block in blocks(len(rows), 1, batch_rows(rows.shape[1])) if self.width else ():
            some = rows if block.stop - block.start == len(rows) else getattr(rows, "iloc", rows)[block]
            self._fill(result[block], self._find(some, self.plan.features))
        return result

    def texts(self, raw: Raw) -> list[str]:
        assert self.plan.text is not None
        (column,) = self._find(raw, [self.plan.text]).values()
        return cells.as_text(column).fill_null("").to_pylist()

    def restore(self, numbers: np.ndarray, labels: np.ndarray | None = None) -> Raw:
        numbers = np.clip(numbers, self.domain.low, self.domain.high).astype(np.float32)
        values = self._scaling.inverse(numbers[:, : len(self._numbers)])
        written = {}
        for position, column in enumerate(self._numbers):
            # A point on the grid stands for that very value, of which float32 has kept only the first digits.
            observed = nearest_of(np.array(column.grid), values[:, position])
            on_grid = self._prepared(position, observed) == numbers[:, position]
            empty = numbers[:, self._flags[position]] > 0.5 if column.has_gaps else None
            written[column.name] = column.write(np.where(on_grid, observed, values[:, position]), empty)
        for category, span in zip(self._categories, self.domain.one_hots, strict=True):
            written[category.name] = category.write(numbers[:, span])
        return self.frame_of(written, len(numbers), labels)

    def features_of(self, raw: Raw) -> dict[str, pa.Array]:
        return self._find(raw, self.plan.features)

    def frame_of(self, features: dict[str, pa.Array], rows: int, labels: np.ndarray | None) -> pd.DataFrame:
        """With the labels, and with the columns that are not data."""
        series = {}
        for each in self.plan.columns:
            if each.name not in self.plan.labels:
                cells_of = features[each.name] if each.name in features else _unused(each, rows)
                series[each.key] = to_series(cells_of, each.dtype)
            elif labels is not None:
                given = labels.reshape(rows, len(self.plan.labels))[:, self.plan.labels.index(each.name)]
                series[each.key] = to_series(_label_cells(each, given), each.dtype)
        return pd.DataFrame(series)

    def disclosed(self, real: Raw, shown: Raw) -> Self:
        names = [column.name for column in self.plan.columns]
        theirs, ours = (dict(zip(names, to_batch(rows).columns, strict=True)) for rows in (real, shown))
        columns = [each.disclosed(theirs[each.name], ours[each.name], self.read_options) for each in self.plan.columns]
        return type(self)(self.plan.model_copy(update={"columns": columns}))

    def shown_labels(self, decoded: Raw, labels: np.ndarray) -> np.ndarray:
        columns = {column.name: column for column in self.plan.columns}
        if labels.dtype.kind != "f" or not self.plan.labels:
            return labels
        if isinstance(columns[self.plan.labels[0]], FlagColumn):
            return labels > 0.5
        return decoded[[columns[name].key for name in self.plan.labels]].to_numpy(np.float64).reshape(labels.shape)

    def matched_columns(self, summary: Summary) -> tuple[list[str], list[str]]:
        names = [each.name for each in summary.columns] or super().matched_columns(summary)[1]
        return self.plan.input_names, self._as_trained(names, self.plan.features or [str(self.plan.text)])

    def check_readable(self, summary: Summary) -> None:
        numbers = {each.name: each for each in self.plan.columns if isinstance(each, NumberColumn)}
        for column, name in zip(summary.columns, self.matched_columns(summary)[1], strict=True):
            if column.problem and name in self.plan.features:
                raise InputError(column.problem)
            if name in numbers and name in (*self.plan.features, *self.plan.labels):
                numbers[name].check_unit(column.unit)

    def data_keys(self) -> list[Any]:
        return [each.key for each in self.plan.columns if each.name in (*self.plan.features, *self.plan.labels)]

    def _fill(self, result: np.ndarray, found: dict[str, pa.Array]) -> None:
        values = np.empty((len(self._numbers), len(result)))
        for position, column in enumerate(self._numbers):
            values[position] = column.read(found[column.name], self.read_options)
            if (empty := np.flatnonzero(np.isnan(values[position]))).size:
                values[position, empty] = column.fill
                if column.has_gaps:
                    result[empty, self._flags[position]] = 1
        self._scaling.forward(values.T, out=result[:, : len(self._numbers)])
        starts = np.arange(0, result.size, self.width)
        for category, span in zip(self._categories, self.domain.one_hots, strict=True):
            slots = category.read(found[category.name], self.read_options)
            ones = starts + slots
            result.reshape(-1)[span.start :][ones if slots.min() >= 0 else ones[slots >= 0]] = 1

    def _find(self, raw: Raw, wanted: list[str]) -> dict[str, pa.Array]:
        """A batch is a source's own, whose columns are simple already."""
        batch = raw if isinstance(raw, pa.RecordBatch) else to_batch(as_frame(raw))
        found = dict(zip(self._as_trained(batch.schema.names, wanted), batch.columns, strict=True))
        # These rows' vectors may all be empty, or as short as some of the training data's.
        vectors = {cells.vector_of(name): column.null_count == len(column) for name, column in found.items()}
        gapped = {each.name for each in self._numbers if each.has_gaps} | {each.name for each in self._categories}
        for name in (each for each in wanted if each not in found and each.endswith("]")):
            if cells.vector_of(name) in vectors and (vectors[cells.vector_of(name)] or name in gapped):
                found[name] = pa.nulls(len(batch))
        if absent := [name for name in wanted if name not in found]:
            raise InputError(f"The data lacks the training data's {listed(absent)}. It has {listed(list(found))}.")
        return {name: found[name] for name in wanted}

    def _as_trained(self, names: list[str], wanted: list[str]) -> list[str]:
        """New data's columns under the training data's names: matched by position where either side has none."""
        plan, present = self.plan, set(names)
        if _are_made_up(names) or (_are_made_up(plan.input_names) and not set(wanted) <= present):
            shown = {column.name for column in plan.columns}
            for layout in (
                plan.input_names,
                [name for name in plan.input_names if name not in plan.labels],
                [column.name for column in plan.columns],
                [name for name in plan.input_names if name in shown and name not in plan.labels],
            ):
                if len(layout) == len(names):
                    return layout
        if len(names) == 1 and wanted == [plan.text]:
            return wanted
        loose = {name.strip().casefold(): name for name in plan.input_names if name not in present}
        exact = set(plan.input_names)
        return [name if name in exact else loose.pop(name.strip().casefold(), name) for name in names]

    def _prepared(self, position: int, values: Any) -> np.ndarray:
        return self._scaling.column(position).forward(np.array(values, np.float64)[:, None])[:, 0]

    def _domain(self, one_hots: list[slice]) -> Domain:
        low, high = np.zeros(self.width, np.float32), np.ones(self.width, np.float32)
        for at, column in enumerate(self._numbers):
            low[at], high[at] = self._prepared(at, [column.low, column.high])
        flags = {flag: (at, float(self._prepared(at, [self._numbers[at].fill])[0])) for at, flag in self._flags.items()}
        return Domain(low, high, one_hots, flags)


def _are_made_up(names: list[str]) -> bool:
    numbered = all(name in (cells.default_name(position), str(position)) for position, name in enumerate(names))
    return numbered or names == [TEXT_COLUMN]


def _unused(column: Column, rows: int) -> pa.Array:
    """A constant column keeps its value. Identifiers and free text stay empty, so that no real one is passed on."""
    if isinstance(column, NumberColumn):
        return column.write(np.full(rows, column.low))
    if isinstance(column, CategoryColumn):
        return pa.array(column.values * rows, column.arrow_type)
    return pa.nulls(rows, column.arrow_type)


def _label_cells(column: Column, labels: np.ndarray) -> pa.Array:
    if isinstance(column, FlagColumn):
        return column.write(labels)
    if isinstance(column, NumberColumn) and labels.dtype.kind == "f":
        return column.write(labels.astype(np.float64) - column.origin)
    if column.arrow_type == pa.bool_() and labels.dtype.kind == "f":
        return pa.array(labels > 0.5)
    try:
        return pa.array(labels).cast(column.arrow_type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.array(labels)
