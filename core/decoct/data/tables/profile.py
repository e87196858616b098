"""What each column holds, counted over all rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from decoct.data.roles import IDLE_KINDS
from decoct.data.summary import ColumnSummary
from decoct.data.tables import cells
from decoct.data.tables.store import BatchStore

MOST_VALUES = 1024  # a column of numbers with no more than these is known value by value
MOST_COUNTED = 2**16  # distinct texts. More than these cannot serve as categories.
MOST_ONE_HOT = 64  # rarer categories share a pool, so that one column cannot crowd out the others
SAMPLED = 20_000  # cells in which to look for repeats and count words
WORDY = 2.5  # mean words in a cell of names or short texts


@dataclass
class Profile:
    """One column. Times are counted in ticks of their unit."""

    name: str
    type: pa.DataType
    rows: int = 0
    missing: int = 0
    low: Any = None
    high: Any = None
    whole: bool = True
    values: pa.Array | None = None  # the distinct values, while they are few enough to keep
    counts: np.ndarray | None = None  # of each value of a column of categories
    complete: bool = True  # whether `values` holds them all
    words: float = 0.0
    kind: str = ""
    as_codes: bool = False  # whether its numbers are counted as categories

    @property
    def is_categorical(self) -> bool:
        return self.as_codes or not (cells.is_number(self.type) or pa.types.is_temporal(self.type))

    @property
    def gives_numbers(self) -> bool:
        return self.kind not in ("text", *IDLE_KINDS)

    @property
    def distinct(self) -> int | None:
        return (0 if self.values is None else len(self.values)) if self.complete else None

    def add(self, column: pa.Array) -> None:
        self.rows, self.missing = self.rows + len(column), self.missing + column.null_count
        if column.null_count == len(column):
            return
        if self.is_categorical:
            self._count(column)
        else:
            self._measure(cells.ticks(column).drop_null())

    def _count(self, column: pa.Array) -> None:
        if not self.complete:
            return
        coded = column.dictionary_encode()
        counts = np.bincount(coded.indices.drop_null().to_numpy(), minlength=len(coded.dictionary))
        values, counts = coded.dictionary.filter(counts > 0), counts[counts > 0]
        if self.values is not None and self.counts is not None:
            merged = pa.concat_arrays([self.values, values]).dictionary_encode()
            values, counts = merged.dictionary, np.bincount(merged.indices, np.concatenate([self.counts, counts]))
        self.values, self.counts, self.complete = values, counts, len(values) <= MOST_COUNTED

    def _measure(self, column: pa.Array) -> None:
        values = column.to_numpy()
        low, high = values.min().item(), values.max().item()
        self.low, self.high = (low, high) if self.low is None else (min(self.low, low), max(self.high, high))
        if self.whole and values.dtype.kind == "f":
            self.whole = bool((values == np.rint(values)).all())
        if self.complete:
            # The first rows usually show that there are too many, which saves hashing the rest.
            found = column[: 4 * MOST_VALUES].unique()
            found = column.unique() if len(found) <= MOST_VALUES else found
            self.values = found if self.values is None else pa.concat_arrays([self.values, found]).unique()
            self.complete = len(self.values) <= MOST_VALUES

    def summary(self) -> ColumnSummary:
        width = 1 + (self.missing > 0) if self.gives_numbers else 0
        if width and self.is_categorical:
            width += min(self.distinct or MOST_ONE_HOT, MOST_ONE_HOT) - 1
        wordy = self.kind == "text" or self.words >= WORDY
        return ColumnSummary(
            name=self.name, kind=self.kind, distinct=self.distinct, missing=self.missing, width=width, wordy=wordy
        )


def profile(store: BatchStore) -> list[Profile]:
    profiles = [Profile(field.name, field.type) for field in store[0].schema]
    for batch in store:
        for each, column in zip(profiles, batch.columns, strict=True):
            each.add(column)
    return profiles
