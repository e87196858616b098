"""Rows as the user gave them, read on demand."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from decoct.data.summary import Summary

Raw = Any
"""Rows in the user's own form: an array with rows first, or a DataFrame."""


class Source(ABC):
    """An opened data set. Rows without a label are already left out: `rows` counts the rest, `summary.rows` all."""

    rows: int
    summary: Summary
    labels: np.ndarray | None  # in the user's own values: (rows,), or (rows, targets) for several
    labels_from_column: bool  # rather than from an array of their own, or from folder names
    size_bytes: int
    notes: list[str]

    @abstractmethod
    def take(self, index: slice | np.ndarray) -> Raw:
        """The rows at `index`, in its order."""

    @abstractmethod
    def sha256(self) -> str:
        """The hash of the input."""

    def positions(self, index: np.ndarray) -> np.ndarray:
        """Where the rows at `index` stand in the input, counted from 0."""
        return index
