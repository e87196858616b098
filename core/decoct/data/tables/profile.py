"""What each column holds, counted over all rows, and so what kind of column it is."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.summary import ColumnSummary
from decoct.data.tables import cells
from decoct.data.tables.store import BatchStore

MOST_VALUES = 1024  # a column of numbers with no more than these is known value by value
MOST_COUNTED = 2**16  # distinct texts. More than these cannot serve as categories.
MOST_ONE_HOT = 64  # rarer categories share a pool, so that one column cannot crowd out the others
SAMPLED = 20_000  # cells in which to look for repeats and count words
FEWEST_KEYS = 10  # fewer distinct values than these prove nothing about a column
ROWS_PER_KEY = 20  # a customer's key repeats up to this often. A shop's, with more rows, is a useful category.
WORDY, PROSE = 2.5, 5.0  # mean words per cell: of names and short texts; of sentences
KEY_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key)$|^(id[\W_]|index$|unnamed))|[a-z](Id|ID)$")
MEASURE_NAME = re.compile(r"time|date|year|day|hour|second|stamp|epoch|\bage\b", re.IGNORECASE)
UNIX_TIMES = 10**9  # numbers from here up that count in steps of one are more often seconds than keys


@dataclass
class Profile:
    """One column. Times are counted in ticks of their unit."""

    name: str
    type: pa.DataType
    rows: int = 0
    missing: int = 0
    infinite_row: int | None = None  # the first
    low: Any = None
    high: Any = None
    whole: bool = True
    values: pa.Array | None = None  # the distinct values, while they are few enough to keep
    counts: np.ndarray | None = None  # of each value of a column of categories
    complete: bool = True  # whether `values` holds them all
    words: float = 0.0
    kind: str = ""

    @property
    def is_categorical(self) -> bool:
        return not cells.is_number(self.type) and not pa.types.is_temporal(self.type)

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
            if self.infinite_row is None and not (math.isfinite(self.low) and math.isfinite(self.high)):
                self.infinite_row = self.rows - len(column) + pc.index(pc.is_inf(column), True).as_py()

    def _count(self, column: pa.Array) -> None:
        if not self.complete:
            return
        coded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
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
        width = 0 if self.kind in ("text", "identifier", "constant", "empty") else 1 + (self.missing > 0)
        if width and self.is_categorical:
            width += min(self.distinct or MOST_ONE_HOT, MOST_ONE_HOT) - 1
        wordy = self.kind == "text" or self.words >= WORDY
        return ColumnSummary(
            name=self.name, kind=self.kind, distinct=self.distinct, missing=self.missing, width=width, wordy=wordy
        )


def infinite_message(name: str, row: int) -> str:
    return f"Column {name!r} holds infinity in data row {row + 1:,}. Correct or empty that cell, or ignore the column."


def profile(store: BatchStore) -> list[Profile]:
    profiles = [Profile(field.name, field.type) for field in store[0].schema]
    for batch in store:
        for each, column in zip(profiles, batch.columns, strict=True):
            each.add(column)
    # Neighbouring rows, since a sorted file keeps its repeats together.
    head = store.take(slice(SAMPLED))
    for each, sample in zip(profiles, head.columns, strict=True):
        each.kind = _kind(each, sample)
    return profiles


def _kind(column: Profile, sample: pa.ChunkedArray) -> str:
    if column.missing == column.rows:
        return "empty"
    if column.distinct == 1 and not column.missing:
        return "constant"
    if column.type == pa.bool_():
        return "boolean"
    if column.is_categorical:
        return _kind_of_text(column) if cells.is_text(column.type) else "category"
    if pa.types.is_temporal(column.type):
        return "date"
    if not column.whole or max(-column.low, column.high) >= 2**64:
        return "number"
    return "identifier" if _is_key(column, sample.drop_null()) else "integer"


def _kind_of_text(column: Profile) -> str:
    assert column.values is not None and column.counts is not None
    values = column.values[:SAMPLED]
    # In scripts without spaces, a word is about two characters.
    unspaced = pc.mean(pc.count_substring_regex(values, r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}")).as_py()
    column.words = 1 + pc.mean(pc.count_substring(values, " ")).as_py() + unspaced
    distinct, counted = len(column.values), column.counts.sum()
    unrepeated = distinct >= FEWEST_KEYS and 2 * (column.counts == 1).sum() > counted
    if unrepeated or not column.complete or (column.words >= PROSE and distinct > MOST_ONE_HOT):
        return "text" if column.words >= WORDY else "identifier"
    return "identifier" if _is_repeated_key(column.name, distinct, counted) else "category"


def _is_key(column: Profile, sample: pa.ChunkedArray) -> bool:
    """Whether whole numbers only tell rows apart: by the column's name, or by counting rows off without a repeat."""
    if column.distinct is not None and column.distinct < max(FEWEST_KEYS, column.rows / ROWS_PER_KEY):
        return False
    distinct = pc.count_distinct(sample).as_py()
    if KEY_NAME.search(column.name):
        return 0 < distinct == len(sample) or _is_repeated_key(column.name, distinct, len(sample))
    if not distinct or distinct < len(sample) or column.high - column.low > 4 * column.rows:
        return False
    low, high = pc.min_max(sample).as_py().values()
    counts_rows = len(sample) ** 2 / (2 * (high - low + 1)) >= FEWEST_KEYS  # the repeats that chance would bring
    return counts_rows and column.low < UNIX_TIMES and not MEASURE_NAME.search(column.name)


def _is_repeated_key(name: str, distinct: int, rows: int) -> bool:
    return bool(KEY_NAME.search(name)) and distinct > MOST_ONE_HOT and ROWS_PER_KEY * distinct >= rows
