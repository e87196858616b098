"""Sample weights, from a column or an array."""

from typing import Any

import numpy as np

from decoct.data.arrays import as_array
from decoct.errors import InputError


def read_weights(given: Any, rows: int, kept: np.ndarray | None = None, name: str = "weight") -> np.ndarray:
    """One weight for each of the input's `rows`, to float64 weights of the `kept` ones. `name` is for messages."""
    values = as_array(given, name)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{name} has shape {values.shape}, for {rows:,} rows. Give one weight for each row.")
    values = values.reshape(rows) if kept is None else values.reshape(rows)[kept]
    weights = values.astype(np.float64) if values.dtype.kind in "buif" else np.array(list(map(_as_float, values)))
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        at = int(valid.argmin())
        cell = values[at : at + 1].tolist()[0]
        shown = "nothing" if cell is None or str(cell) in ("nan", "<NA>") else f"{cell!r:.60}"
        raise InputError(
            f"{name} has {shown} in data row {(at if kept is None else kept[at]) + 1:,}. "
            "Give each row a weight that is a finite number from 0 up."
        )
    if not weights.any():
        raise InputError(f"{name} is 0 in every row that is used. Give some rows a weight above 0.")
    return weights


def _as_float(cell: Any) -> float:
    try:
        return float(cell) if not isinstance(cell, np.datetime64 | np.timedelta64 | complex) else np.nan
    except (TypeError, ValueError, OverflowError):
        return np.nan
