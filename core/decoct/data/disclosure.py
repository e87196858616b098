"""Which of the data's values a result may carry: those that its own rows show, and those that many rows share."""

from typing import Any

import numpy as np

MANY_ROWS = 10


def may_carry(values: np.ndarray, real: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """A mask of `values`, given one column's cells in some `real` rows and in the result's `shown` rows."""
    distinct, counts = np.unique(real, return_counts=True)
    return np.isin(values, np.concatenate([distinct[counts >= MANY_ROWS], shown]))


def round_unit(span: Any) -> np.ndarray:
    """The power of ten that a column of this span is rounded to, so that no one row can be told from it."""
    return 10.0 ** np.floor(np.log10(np.where(span > 0, span, 1)))


def carried_range(low: Any, high: Any, real: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's range, with an end that may not be carried moved outwards to a round number."""
    unit = round_unit(np.subtract(high, low))

    def carried(end: Any, outwards: np.ufunc) -> np.ndarray:
        known = ((real == end).sum(0) >= MANY_ROWS) | (shown == end).any(0) | (low == high)
        return np.where(known, end, outwards(end / unit) * unit)

    return np.minimum(carried(low, np.floor), low), np.maximum(carried(high, np.ceil), high)


def within_type(low: Any, high: Any, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The range, cut to what the type can hold."""
    if dtype.kind not in "iuf":
        return low, high
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return np.maximum(low, float(limits.min)), np.minimum(high, float(limits.max))
