"""Raw rows as cells, and back: one float for each of the user's own columns, with nothing scaled or pooled."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from decoct.data.source import Raw


@dataclass(frozen=True)
class Heading:
    name: str
    kind: Literal["number", "time", "category", "cycle"]
    part_of: int | None = None  # the column of times that a cycle, such as the hour of the day, is read from


class Coder(ABC):
    """Cells (n, columns) hold numbers and times in their own units, a code for each category, and NaN where empty."""

    headings: list[Heading]  # of the features
    label_names: list[str]  # where the labels have any

    @abstractmethod
    def read(self, raw: Raw) -> np.ndarray:
        """The cells of the features."""

    @abstractmethod
    def write(self, cells: np.ndarray, labels: np.ndarray | None = None) -> Raw:
        """The valid raw rows nearest to these cells, in the form that `Preparation.restore` gives."""
