"""Rows to numbers and back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from decoct.data.source import Raw
from decoct.data.summary import Summary
from decoct.options import ReadOptions


@dataclass(frozen=True)
class Domain:
    """Which prepared rows stand for valid raw rows. All values are float32, in prepared units."""

    low: np.ndarray  # (width,)
    high: np.ndarray  # (width,)
    one_hots: list[slice] = field(default_factory=list)  # the last positions: spans of exactly one 1, and 0 elsewhere
    # A flag's position -> the position of its number, and the value that this holds wherever the flag is 1.
    empty_flags: dict[int, tuple[int, float]] = field(default_factory=dict)


class Preparation(ABC):
    """A fitted map between raw rows and float32 rows of `width` numbers."""

    width: int
    domain: Domain
    notes: list[str]
    is_table: bool = False  # whether `restore` gives a DataFrame
    has_text: bool = False  # whether `texts` has anything to give
    image_shape: tuple[int, int, int] | None = None  # (height, width, channels): prepared images are flat, in 0..1
    read_options: ReadOptions = ReadOptions()  # how the training file was read

    @abstractmethod
    def apply(self, raw: Raw) -> np.ndarray:
        """Raw rows to a new float32 array (n, width). Raises `InputError` for rows that do not fit."""

    @abstractmethod
    def restore(self, numbers: np.ndarray, labels: np.ndarray | None = None) -> Raw:
        """Numbers (n, width) to valid raw rows in the input's own shape, units and range. A table gets `labels` too."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """All that `decoct.data.load_preparation` needs."""

    def disclosed(self, real: Raw, shown: Raw) -> Self:
        """Without the values that a result may not carry, given some `real` rows and the rows that it shows."""
        return self

    def shown_labels(self, decoded: Raw, labels: np.ndarray) -> np.ndarray:
        """The `labels` as they stand in `decoded`, where they are rounded like the data's own."""
        return labels

    def matched_columns(self, summary: Summary) -> tuple[list[str], list[str]]:
        """Names for the training data's columns, and for those of new data, which are equal where the columns match."""
        return [], [str(position) for position in range(summary.shape[1] if len(summary.shape) == 2 else 0)]

    def check_readable(self, summary: Summary) -> None:
        """Raises the problem of any of new data's columns that would be used."""
        return

    def data_keys(self) -> list[Any]:
        """A table's columns that are data or labels, as a DataFrame names them."""
        raise NotImplementedError

    def texts(self, raw: Raw) -> list[str]:
        """The text column of `raw`. It is no part of `apply`'s numbers: the pipeline embeds it."""
        raise NotImplementedError
