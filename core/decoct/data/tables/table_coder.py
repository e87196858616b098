"""A table's rows as cells."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.coder import Coder, Heading
from decoct.data.source import Raw
from decoct.data.tables.cells import as_text, plain
from decoct.data.tables.columns import Column, NumberColumn
from decoct.data.tables.table_preparation import TablePreparation

CYCLES = {"hour": pc.hour, "weekday": pc.day_of_week, "month": pc.month}


class TableCoder(Coder):
    def __init__(self, preparation: TablePreparation, real: Raw) -> None:
        """The categories that can be written are those of the `real` rows."""
        self._preparation, plan, found = preparation, preparation.plan, preparation.features_of(real)
        self._columns = [each for each in plan.columns if each.name in found]
        self._categories = {
            each.name: plain(found[each.name]).unique() for each in self._columns if not isinstance(each, NumberColumn)
        }
        times = [each for each in self._columns if isinstance(each, NumberColumn) and _kind(each) == "time"]
        # Times are counted in microseconds from one moment, so that any two columns compare. Floats are finest near it.
        finest = min(times, key=lambda each: (each.step or 1) / _ticks(each), default=None)
        first = 0 if finest is None else finest.origin // _ticks(finest)
        self._shifts = {each.name: each.origin - first * _ticks(each) for each in times}
        self.headings, self.label_names = [Heading(each.name, _kind(each)) for each in self._columns], plan.labels
        self._cycles = [
            (at, name)
            for at, each in enumerate(self._columns)
            for name in (CYCLES if each in times else ())
            if pc.count_distinct(_cycle(name, each, found)).as_py() > 1
        ]
        self.headings += [Heading(f"{name} of {self._columns[at].name}", "cycle", at) for at, name in self._cycles]

    def read(self, raw: Raw) -> np.ndarray:
        found, columns = self._preparation.features_of(raw), []
        for each in self._columns:
            if isinstance(each, NumberColumn):
                ticks = each.read(found[each.name], self._preparation.read_options)
                columns.append((ticks + self._shifts.get(each.name, 0)) / _ticks(each))
            else:
                codes = pc.index_in(as_text(found[each.name]), as_text(self._categories[each.name]))
                columns.append(codes.to_numpy(zero_copy_only=False))
        columns += [_cycle(name, self._columns[at], found).to_numpy(zero_copy_only=False) for at, name in self._cycles]
        return np.column_stack(columns).astype(np.float64, copy=False)

    def write(self, cells: np.ndarray, labels: np.ndarray | None = None) -> Raw:
        written = {}
        for each, values in zip(self._columns, cells.T, strict=False):
            empty, values = np.isnan(values), np.nan_to_num(values)
            if isinstance(each, NumberColumn):
                ticks = values * _ticks(each) - self._shifts.get(each.name, 0)
                written[each.name] = each.write(ticks, empty if empty.any() else None)
            else:
                written[each.name] = self._categories[each.name].take(values.astype(np.int64))
        return self._preparation.frame_of(written, len(cells), labels)


def _cycle(name: str, column: Column, found: dict[str, pa.Array]) -> pa.Array:
    return CYCLES[name](plain(found[column.name]).cast(column.arrow_type))


def _kind(column: Column) -> Literal["number", "time", "category"]:
    if not isinstance(column, NumberColumn):
        return "category"
    return "time" if pa.types.is_timestamp(column.arrow_type) else "number"


def _ticks(column: Column) -> int:
    """In a microsecond."""
    return 1_000 if getattr(column.arrow_type, "unit", None) == "ns" else 1
