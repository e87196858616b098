"""Which of the data's values a result may carry: those that its own rows show, and those that many rows share."""

from typing import Any

import numpy as np

MANY_ROWS = 10
NEAR = 1e-5  # of a range. A value that was clipped to its end, in float32, misses it by less.


def may_carry(values: np.ndarray, real: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """A mask of `values`, given one column's cells in some `real` rows and in the result's `shown` rows."""
    distinct, counts = np.unique(real, return_counts=True)
    return np.isin(values, np.concatenate([distinct[counts >= MANY_ROWS], shown]))


def round_unit(span: Any) -> np.ndarray:
    """The power of ten that a column of this span is rounded to, so that no one row can be told from it."""
    return 10.0 ** np.floor(np.log10(np.where(span > 0, span, 1)))


def carried_range(low: Any, high: Any, real: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's range, with an end that may not be carried moved outwards to a round number."""
    span = np.subtract(high, low)
    unit = round_unit(span)

    def carried_low(end: Any, real: np.ndarray, shown: np.ndarray) -> np.ndarray:
        least = np.fmin.reduce(shown, 0, dtype=np.float64, initial=np.inf)
        common = ((real == end).sum(0) >= MANY_ROWS) | (span == 0)
        rounded = np.minimum(np.floor(end / unit) * unit, end)
        return np.where(common, end, np.where(np.abs(least - end) <= NEAR * span, least, rounded))

    real, shown = real.astype(np.float64), shown.astype(np.float64)
    return carried_low(low, real, shown), 0.0 - carried_low(np.negative(high), -real, -shown)


def within_type(low: Any, high: Any, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The range, cut to what the type can hold."""
    if dtype.kind not in "iuf":
        return low, high
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return np.maximum(low, float(limits.min)), np.minimum(high, float(limits.max))
