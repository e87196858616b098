"""A rule that a table's rows keep.

Cells are floats (rows, columns): numbers and times in their own units, a code for each category, NaN where empty.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

KEPT_SHARE = 0.97  # of the real rows keep a rule
LEAST_SURPRISE = 0.02  # and this much less of them would by chance, with the columns shuffled apart
SURPRISING_ROWS = 10  # which in a small table must be at least this many


@dataclass(frozen=True)
class Rule:
    words: str
    columns: tuple[int, ...]
    kept: Callable[[np.ndarray], np.ndarray]  # which of these rows of cells keep it
    ties: bool  # whether its columns leave each other so little room that they must come from one row


def least_surprise(rows: int) -> float:
    return max(LEAST_SURPRISE, SURPRISING_ROWS / rows)
