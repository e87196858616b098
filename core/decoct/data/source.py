"""Rows as the user gave them, read on demand."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np

from decoct.data.labels import is_one_hot
from decoct.data.roles import ColumnRoles
from decoct.data.summary import Summary
from decoct.errors import InputError
from decoct.options import ReadOptions

Raw = Any
"""Rows in the user's own form: an array with rows first, a CSR matrix or a DataFrame."""


class Source(ABC):
    """An opened data set. Rows without a label are already left out: `rows` counts the rest, `summary.rows` all."""

    rows: int
    name: str | None  # of its file
    summary: Summary
    roles: ColumnRoles
    labels: np.ndarray | None  # in the user's own values: (rows,), or (rows, k) for several; bool if all are yes/no
    weights: np.ndarray | None = None  # (rows,) float64
    labels_from_column: bool  # rather than from an array of their own, or from folder names
    size_bytes: int
    notes: list[str]
    read_options: ReadOptions = ReadOptions()  # how a test file is to be read
    kept: np.ndarray | None = None  # the input's rows that have a label, unless all do
    places: np.ndarray | None = None  # of its rows in the input, if it was made from another source; -1 for added ones

    @abstractmethod
    def take(self, index: slice | np.ndarray) -> Raw:
        """The rows at `index`, in its order."""

    def stored(self, index: np.ndarray) -> Raw:
        """As `take`, in whichever form its preparation reads fastest."""
        return self.take(index)

    @abstractmethod
    def sha256(self) -> str:
        """The hash of the input."""

    @abstractmethod
    def row_hashes(self) -> np.ndarray:
        """(rows,) of the columns that are data: no label, identifier or ignored one."""

    @abstractmethod
    def column_hashes(self, position: int) -> np.ndarray:
        """(rows,), and 0 for an empty cell."""

    @abstractmethod
    def repeats_by_chance(self) -> bool:
        """Whether there are more rows than combinations of the columns' values, so that equal rows are no copies."""

    def positions(self, index: np.ndarray) -> np.ndarray:
        """Where the rows at `index` stand among all that it holds, counted from 0."""
        return index if self.kept is None else self.kept[index]

    def places_in_input(self, index: np.ndarray) -> np.ndarray:
        return self.positions(index) if self.places is None else self.places[index]

    def only(self, index: np.ndarray) -> Self:
        """A source that has never seen any but the rows at the sorted `index`."""
        other = copy(self)
        other._hold_only(index)
        other.rows, other.kept, other.places = len(index), None, self.places_in_input(index)
        other.labels, other.weights = (None if each is None else each[index] for each in (self.labels, self.weights))
        return other

    @abstractmethod
    def _hold_only(self, index: np.ndarray) -> None:
        """Replaces its data and summary by those of these rows."""

    def whole_rows(self, index: np.ndarray) -> Raw:
        """The rows at `index` in the form of a result's `decoded`: with the label's column, and no ignored ones."""
        return self.take(index)

    def _keep_labelled(self, labels: np.ndarray, present: np.ndarray, task: str) -> None:
        """Takes `labels` for the rows marked `present`, and leaves out the rest."""
        self.labels, self.rows = labels, len(labels)
        if not self.rows:
            raise InputError("No row has a label. Choose another label, or leave it out.")
        if self.rows < len(present):
            self.kept = np.flatnonzero(present)
            self.notes.append(f"{len(present) - self.rows:,} rows without a label were left out.")
        if task in ("auto", "classification") and not self.labels_from_column and is_one_hot(labels):
            self.labels = labels.argmax(axis=1)
            self.notes.append("The labels are one-hot, so each was read as the position of its 1.")
