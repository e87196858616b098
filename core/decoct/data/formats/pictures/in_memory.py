"""A DataFrame or an Arrow table with a column of image files."""

from typing import Any

import pandas as pd
import pyarrow as pa
from PIL import Image

from decoct.data.formats.pictures.column import TRIED_CELLS, holds_images, may_hold_files, table_of, wants_the_table
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.tables.frames import column_names
from decoct.data.tables.table import Table
from decoct.errors import InputError
from decoct.options import ReadOptions


def table_with_images(
    given: Any, frame: pd.DataFrame, options: ReadOptions, limits: Limits, like: Preparation | None
) -> Table | None:
    """What was `given`, and is also at hand as `frame`. None if no column holds images."""
    if like is not None and like.is_table:
        return None
    found = False
    for name, (_, series) in zip(column_names(frame), frame.items(), strict=True):
        kind = series.dtype
        if not pd.api.types.is_object_dtype(kind) and not (
            isinstance(kind, pd.ArrowDtype) and may_hold_files(kind.pyarrow_dtype)
        ):
            continue
        some = series.dropna().iloc[:TRIED_CELLS].tolist()
        if any(isinstance(cell, Image.Image) for cell in some) and not wants_the_table(options, name):
            raise InputError(f"Column {name!r} holds Pillow images. Give them as an array, or their files' bytes.")
        found = found or holds_images(some)
    if not found:
        return None
    try:
        # Only Arrow's own table has the names of its classes.
        table = given if isinstance(given, pa.Table) else pa.Table.from_pandas(frame, preserve_index=False)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(
            f"Beside a column of images, each column needs one name and one type: {error!s:.300}"
        ) from None
    return table_of(table.to_batches(), options, limits, like)
