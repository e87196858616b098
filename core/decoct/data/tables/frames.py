"""DataFrames to Arrow batches, and Arrow columns back to pandas."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from decoct.data.arrays import as_array
from decoct.data.limits import Limits
from decoct.data.tables import cells
from decoct.data.tables.column_order import merged_order
from decoct.data.tables.store import batch_rows
from decoct.data.tables.table import Batches, simple_batch
from decoct.errors import InputError

TEXT_COLUMN = "text"  # the name of a plain list of texts


def as_frame(rows: Any) -> pd.DataFrame:
    """A DataFrame, Series, Arrow table, list of texts, list of records or nested list, as a DataFrame."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, pd.Series):
        return rows.to_frame(TEXT_COLUMN if rows.name is None else rows.name)
    if isinstance(rows, list | tuple) and rows and isinstance(rows[0], dict):
        return pd.DataFrame(rows, columns=merged_order(rows))
    if hasattr(rows, "__arrow_c_stream__"):
        return pa.table(rows).to_pandas(types_mapper=pd.ArrowDtype)
    # As objects, since numpy would pad every text to the longest, and spell numbers among them as text.
    array = np.array(rows, dtype=object) if isinstance(rows, list | tuple) else as_array(rows)
    if array.ndim > 2:
        raise InputError(f"These rows have shape {array.shape}. Give a table, with one row for each example.")
    return pd.DataFrame(array, columns=[TEXT_COLUMN] if array.ndim == 1 and not array.dtype.names else None)


def column_names(frame: pd.DataFrame) -> list[str]:
    return [".".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in frame.columns]


def to_batch(frame: pd.DataFrame) -> pa.RecordBatch:
    return simple_batch(column_names(frame), (_to_arrow(series) for _, series in frame.items()))


def frame_batches(frame: pd.DataFrame, limits: Limits) -> Batches:
    limits.check("rows", len(frame))
    limits.check("columns", frame.shape[1])
    names, step = cells.distinct_names(column_names(frame)), batch_rows(frame.shape[1])
    return Batches(
        (to_batch(frame.iloc[start : start + step]) for start in range(0, len(frame), step)),
        typed=True,
        keys={
            name: key
            for name, key in zip(names, frame.columns.tolist(), strict=True)
            if name == str(key) and isinstance(key, int | float)
        },
        dtypes={name: str(dtype) for name, dtype in zip(names, frame.dtypes, strict=True) if _is_restorable(dtype)},
    )


def _is_restorable(dtype: Any) -> bool:
    """Whether the type's name alone brings it back."""
    if isinstance(dtype, pd.ArrowDtype):
        return cells.is_number(dtype.pyarrow_dtype)
    return isinstance(dtype, pd.CategoricalDtype | pd.StringDtype) or (
        dtype.kind in "buifmM"
        and getattr(dtype, "isnative", True)
        and str(dtype) != "float128"
        and not isinstance(dtype, pd.SparseDtype | pd.DatetimeTZDtype)
    )


def _to_arrow(series: "pd.Series[Any]") -> pa.Array:
    if isinstance(series.array, pd.arrays.ArrowExtensionArray):
        return cells.joined(series.array.__arrow_array__())
    if isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(series.to_numpy())
    elif isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    elif isinstance(series.dtype, pd.CategoricalDtype) and series.cat.categories.dtype.kind == "O":
        names = series.cat.categories.astype(str)  # also of intervals and mixtures
        series = series.cat.rename_categories(names.tolist()) if names.is_unique else series.astype(object)
    if series.dtype == object or series.dtype.kind == "c" or isinstance(series.dtype, pd.IntervalDtype):
        return cells.from_python(series.astype(object).where(series.notna(), None).tolist())
    if isinstance(series.dtype, np.dtype):  # Arrow has neither swapped bytes, as FITS files give, nor long doubles
        series = series.astype(float if series.dtype.itemsize > 8 else series.dtype.newbyteorder("="))
    column = pa.array(series)
    return cells.joined(column) if isinstance(column, pa.ChunkedArray) else column


def to_series(column: pa.Array, dtype: str | None) -> "pd.Series[Any]":
    """`column` as an ordinary Series of `dtype`. Whole numbers and booleans with empty cells become nullable."""
    column = cells.plain(column)
    if dtype is not None and dtype.startswith(("int", "uint")):
        column, dtype = column.cast(dtype.removesuffix("[pyarrow]")), dtype if "pyarrow" in dtype else None
    if column.null_count and (pa.types.is_integer(column.type) or column.type == pa.bool_()):
        nullable = str(column.type).replace("uint", "UInt").replace("int", "Int").replace("bool", "boolean")
        series = column.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(nullable))
    else:
        series = (column.cast(pa.float64()) if column.type == pa.null() else column).to_pandas()
    return series if dtype in (None, "bool") else series.astype(dtype)
