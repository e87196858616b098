"""What every array passes through: conversion, the checks of its type and values, and blocks."""

import math
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from decoct.errors import InputError

BLOCK_CELLS = 2**20  # a few megabytes, so that a block is still in the cache when it is read a second time
FOLDED_WIDTH = 8_192  # sparse rows with more columns are prepared as this many
IN_MEMORY_BYTES = 128 * 2**20  # anything larger goes to a temporary file, whose pages the system can drop


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """`isinstance` that imports nothing: no value can be of a library that is not loaded."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def is_sparse(value: Any) -> bool:
    return is_instance(value, "scipy.sparse", "spmatrix", "sparray")


def dense(rows: Any) -> Any:
    return rows.toarray() if is_sparse(rows) else rows


def as_array(value: Any, name: str = "x") -> np.ndarray:
    """An array, tensor or nested list as an array, without a copy where possible."""
    if is_instance(value, "torch", "Tensor"):
        value = value.detach().cpu().to_dense()
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
    if is_instance(value, "numpy.ma", "MaskedArray") and value.mask.any():
        value = value.astype(float).filled(np.nan)
    try:
        array = np.asarray(dense(value))
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give every row the same shape.") from None
    if array.ndim == 0:
        raise InputError(f"{name} is a single {type(value).__name__}. Give an array or a list with one entry per row.")
    return array


def as_numbers(value: Any) -> np.ndarray:
    """As `as_array`, for data that must be real numbers."""
    array = as_array(value)
    if array.dtype == object:
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError):
            raise InputError("The array holds values that are not numbers. Give mixed columns as a table.") from None
    require_numbers(array.dtype)
    return array


def as_rows(value: Any) -> Any:
    """As `as_numbers`, but a sparse matrix stays sparse, as CSR."""
    if not is_sparse(value):
        return as_numbers(value)
    require_numbers(value.dtype)
    return value.tocsr()


def require_numbers(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "buif":
        raise InputError(f"The array holds {dtype.name} values. Give real numbers, or mixed columns as a table.")


def require_finite(rows: Any, first_row: int = 0, columns: np.ndarray | None = None, name: str = "x") -> None:
    """Refuses NaN and infinity. `rows` starts at the input's `first_row`, and holds its `columns`."""
    if is_sparse(rows):
        if not (finite := np.isfinite(rows.data)).all():
            row = int(np.searchsorted(rows.indptr, finite.argmin(), "right")) - 1
            require_finite(rows[[row]].toarray(), first_row + row, columns, name)
    elif rows.dtype.kind == "f" and not (finite := np.isfinite(rows)).all():
        row, column = divmod(int(finite.argmin()), math.prod(rows.shape[1:]))
        value = rows[row].flat[column]
        raise not_finite(value, first_row + row, column if columns is None else columns[column], name)


def not_finite(value: float, row: int, column: int, name: str = "x") -> InputError:
    return InputError(
        f"{name} holds {'NaN' if np.isnan(value) else 'infinity'} at row {row}, column {column} (counted from 0). "
        "Remove or fill such values, or give the data as a table, where cells may be empty."
    )


def blocks(rows: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices that cover `rows` rows, about `cells` numbers at a time."""
    step = max(1, cells // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def allocate(shape: tuple[int, ...], dtype: np.dtype[Any]) -> np.ndarray:
    """An array to fill: in memory if it is small, and otherwise in a file that vanishes with it."""
    size = math.prod(shape) * dtype.itemsize
    if size <= IN_MEMORY_BYTES:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as file:
        # Real zeros claim the space now. A full disk under a sparse mapping would kill the process instead.
        for block in blocks(size, 1):
            file.write(bytes(block.stop - block.start))
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r+", shape=shape))
