"""Rows of an array to scaled numbers and back."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from decoct.data.array_source import ArraySource
from decoct.data.arrays import as_rows, blocks, dense, is_sparse, require_finite
from decoct.data.coder import Coder, Heading
from decoct.data.disclosure import carried_range, may_carry, within_type
from decoct.data.preparation import Domain, Preparation
from decoct.data.scaling import WIDE, Scaling, nearest_of, scale_rows
from decoct.data.source import Raw
from decoct.data.summary import Summary
from decoct.errors import InputError
from decoct.options import ReadOptions

FEW_VALUES = 16  # a column with no more than these is a flag, a code or a rating, and nothing lies between them
REPEATS = 4  # rows per value, below which few values only mean few rows
EXACT_INTEGERS = 2**53  # float64 holds every whole number up to here


@dataclass
class ArrayPreparation(Preparation):
    """Flattens each row, leaves out label and ignored columns, and scales the rest."""

    shape: tuple[int, ...]  # of one input row
    dtype: np.dtype[Any]
    label: tuple[int, ...]
    ignore: tuple[int, ...]
    origin: np.ndarray | None  # taken off 64-bit integers that float64 would round; all else is counted from it
    low: np.ndarray
    high: np.ndarray
    values: dict[int, np.ndarray]  # all values of each few-valued column
    scaling: Scaling
    notes: list[str]
    read_options: ReadOptions

    def __post_init__(self) -> None:
        self.width = len(self.low)
        self._columns = np.delete(np.arange(math.prod(self.shape)), [*self.label, *self.ignore])
        self._shown = np.delete(np.arange(math.prod(self.shape)), list(self.ignore))
        self._unlabelled = np.delete(np.arange(math.prod(self.shape)), list(self.label))
        self.domain = Domain(*self.scaling.forward(np.stack([self.low, self.high])))

    @classmethod
    def fit(cls, source: ArraySource, training: np.ndarray, mode: str, rng: np.random.Generator) -> Self:
        label, ignore = source.roles.label, source.roles.ignore
        columns = np.delete(np.arange(source.summary.width), [*label, *ignore])
        sample = _data_columns(source.take(scale_rows(training, source.summary.width, rng)), columns)
        low, high = column_ranges(source, columns)
        dtype, origin = sample.dtype.newbyteorder("="), None
        if dtype.kind in "iu" and max(-int(low.min()), int(high.max())) > EXACT_INTEGERS:
            origin = low // 2 + high // 2
        sample, low, high = (_from_origin(each, origin).astype(np.float64) for each in (sample, low, high))
        scaling = Scaling.fit(sample, low, high, mode)
        values = {} if origin is not None else _few_values(source, columns, sample, scaling)
        notes = [scaling.note()]
        if constant := columns[low == high].tolist():
            shown = ", ".join(map(str, constant[:12])) + (", ..." if len(constant) > 12 else "")
            notes.append(f"Constant columns, which keep their value: {shown}.")
        shape = tuple(source.summary.shape[1:])
        return cls(shape, dtype, label, ignore, origin, low, high, values, scaling, notes, source.read_options)

    def apply(self, raw: Raw) -> np.ndarray:
        return self.scaling.forward(self.values_of(raw))

    def disclosed(self, real: Raw, shown: Raw) -> Self:
        real, shown = self.values_of(real), self.values_of(shown)
        low, high = carried_range(self.low, self.high, real, shown)
        low, high = (low, high) if self.origin is not None else within_type(low, high, self.dtype)
        values = {at: each for at, each in self.values.items() if may_carry(each, real[:, at], shown[:, at]).all()}
        return replace(self, low=low, high=high, values=values)

    def shown_labels(self, decoded: Raw, labels: np.ndarray) -> np.ndarray:
        return cast(labels, self.dtype) if self.label and labels.dtype != bool else labels

    def matched_columns(self, summary: Summary) -> tuple[list[str], list[str]]:
        if len(self.shape) != 1 or len(summary.shape) != 2:
            return super().matched_columns(summary)
        return list(map(str, range(self.shape[0]))), list(map(str, self._layout(summary.shape[1]).tolist()))

    def _layout(self, found: int) -> np.ndarray:
        """Which of the training data's columns rows of `found` numbers have: `decoded`'s, if that is open to doubt."""
        for layout in (np.arange(math.prod(self.shape)), self._shown, self._unlabelled, self._columns):
            if len(layout) == found:
                return layout
        raise InputError(
            f"These rows have {found:,} numbers each, and the training rows had {len(self._columns):,}. "
            "Give an array with rows first, even for a single row."
        )

    def _outside(self, rows: np.ndarray, layout: np.ndarray) -> int:
        """How many numbers would lie outside their column's range."""
        values = self.values_of(rows[:, np.searchsorted(layout, self._columns)])
        return int(((values < self.low) | (values > self.high)).sum())

    def values_of(self, raw: Raw) -> np.ndarray:
        return _from_origin(dense(self._data_of(raw)), self.origin)

    def _data_of(self, raw: Raw) -> Any:
        """Flat rows of the data's columns alone, which stay sparse if they are."""
        rows = as_rows(raw)
        found = math.prod(rows.shape[1:])
        rows = rows.reshape(rows.shape[0], found)
        if found != len(self._columns):
            # Without their label, rows may be as wide as without their ignored columns.
            if found == len(self._shown) == len(self._unlabelled) and self._outside(rows, self._shown) > self._outside(
                rows, self._unlabelled
            ):
                raise InputError(
                    "These rows seem to lack the label, but have the ignored, group or weight columns. "
                    "Leave those out too, or give all columns."
                )
            rows = rows[:, np.searchsorted(self._layout(found), self._columns)]
        require_finite(rows)
        return rows

    def restore(self, numbers: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        values = self.scaling.inverse(np.clip(numbers, self.domain.low, self.domain.high))
        return self.rows_of(values, labels)

    def rows_of(self, values: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
        """The valid raw rows nearest to `values`, which are as `values_of` gives them."""
        values = values.clip(self.low, self.high)
        for position, grid in self.values.items():
            values[:, position] = nearest_of(grid, values[:, position])
        if self.origin is not None:
            rows = np.rint(values).astype(np.int64).astype(self.dtype) + self.origin
        else:
            rows = cast(values, self.dtype)
        rows = self._spread(rows)
        if not self.label and not self.ignore:
            return rows.reshape(len(rows), *self.shape)
        if not self.label or labels is None:
            return rows
        whole = np.zeros((len(rows), *self.shape), self.dtype)
        whole[:, self._columns] = rows
        whole[:, self.label] = cast(labels.reshape(len(rows), -1), self.dtype)
        return whole[:, self._shown]

    def _spread(self, rows: np.ndarray) -> np.ndarray:
        """From the prepared columns to the data's."""
        return rows

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": "array",
            "shape": list(self.shape),
            "dtype": self.dtype.name,
            "label": list(self.label),
            "ignore": list(self.ignore),
            "origin": None if self.origin is None else self.origin.tolist(),
            "low": self.low.tolist(),
            "high": self.high.tolist(),
            "values": {str(position): grid.tolist() for position, grid in self.values.items()},
            "scaling": self.scaling.to_json(),
            "notes": self.notes,
            "read_options": self.read_options.model_dump(exclude_defaults=True),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any], **more: Any) -> Self:
        return cls(
            tuple(saved["shape"]),
            np.dtype(saved["dtype"]),
            tuple(saved["label"]),
            tuple(saved["ignore"]),
            None if saved["origin"] is None else np.array(saved["origin"], saved["dtype"]),
            np.array(saved["low"]),
            np.array(saved["high"]),
            {int(position): np.array(grid) for position, grid in saved["values"].items()},
            Scaling.from_json(saved["scaling"]),
            saved["notes"],
            ReadOptions(**saved["read_options"]),
            **more,
        )


class ArrayCoder(Coder):
    def __init__(self, preparation: ArrayPreparation) -> None:
        self._preparation, self.label_names = preparation, []
        self.headings = [Heading(f"column {each}", "number") for each in range(preparation.width)]

    def read(self, raw: Raw) -> np.ndarray:
        return self._preparation.values_of(raw).astype(np.float64)

    def write(self, cells: np.ndarray, labels: np.ndarray | None = None) -> Raw:
        return self._preparation.rows_of(cells, labels)


def column_ranges(source: ArraySource, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest value of each of `columns` over all rows. Refuses NaN and infinity."""
    if is_sparse(x := source.matrix.x):
        require_finite(x := x[:, columns], columns=columns)
        return x.min(axis=0).toarray().ravel(), x.max(axis=0).toarray().ravel()
    low = high = _data_columns(source.matrix.dense(slice(1)), columns)[0]
    for block in blocks(source.summary.rows, source.summary.width):
        rows = _data_columns(source.matrix.dense(block), columns)
        low, high = np.minimum(low, rows.min(axis=0)), np.maximum(high, rows.max(axis=0))
        if not (np.isfinite(low).all() and np.isfinite(high).all()):
            require_finite(rows, block.start, columns)
    return low, high


def cast(values: np.ndarray, dtype: np.dtype[Any]) -> np.ndarray:
    """`values` in the input's type, rounded rather than cut off."""
    return (np.rint(values) if dtype.kind != "f" and values.dtype.kind == "f" else values).astype(dtype)


def _data_columns(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    rows = dense(rows).reshape(rows.shape[0], -1)
    return rows if rows.shape[1] == len(columns) else rows[:, columns]


def _from_origin(rows: np.ndarray, origin: np.ndarray | None) -> np.ndarray:
    return rows if origin is None else (rows.astype(origin.dtype) - origin).astype(np.int64)


def _few_values(
    source: ArraySource, columns: np.ndarray, sample: np.ndarray, scaling: Scaling
) -> dict[int, np.ndarray]:
    """All values of each column that has few. The sample names the candidates, and every row confirms them."""
    most = min(FEW_VALUES, len(sample) // REPEATS)
    if scaling.common and len(columns) >= WIDE and len(np.unique(sample[:: max(1, len(sample) // 64)])) > most:
        return {}  # pixels: a border column has few values only because it is seldom lit
    counts = 1 + np.count_nonzero(np.diff(np.sort(sample, axis=0), axis=0), axis=0)
    found = {int(position): np.empty(0) for position in np.flatnonzero(counts <= most)}
    for block in blocks(source.rows, source.summary.width, cells=2**23):
        if not found:
            break
        candidates = _data_columns(source.take(block), columns).T[list(found)]
        seen = {at: np.union1d(found[at], np.unique(each)) for at, each in zip(found, candidates, strict=True)}
        found = {position: values for position, values in seen.items() if len(values) <= most}
    return {position: values for position, values in found.items() if len(values) > 1}
