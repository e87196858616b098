"""Whatever a user hands over, as a source or as raw rows."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from decoct.data import formats
from decoct.data.array_source import ArraySource, Matrix
from decoct.data.arrays import as_rows, is_instance, is_sparse
from decoct.data.buckets import is_address
from decoct.data.files import Files, locate
from decoct.data.formats.extensions import is_part
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.source import Raw, Source
from decoct.errors import InputError
from decoct.options import LAYOUT_OPTIONS, Options, ReadOptions, layered

if TYPE_CHECKING:
    from decoct.data.tables.table import Table


def open_source(
    x: Any,
    y: Any,
    options: Options,
    limits: Limits | None = None,
    like: Preparation | None = None,
    *,
    own_layout: bool = False,
) -> Source:
    """Opens an array, tensor, nested list, location of files, DataFrame or list of texts.

    A test set, or data for an earlier encoder, is opened `like` the preparation that will be applied to it. Where
    `options` are silent, it is then read as the training data was, but for its layout if that is its own.
    """
    limits = limits or Limits()
    files = locate(x, limits) if names_files(x, like) else None
    if like is not None:
        settled = like.read_options.model_dump(exclude_none=True, exclude=set(LAYOUT_OPTIONS) if own_layout else None)
        options = options.model_copy(update=layered(settled, options.for_reading().model_dump(exclude_none=True)))
        options = options.model_copy(update={} if y is None else {"label": None})
    contents = (
        _in_memory(x, options, limits, like)
        if files is None
        else formats.read(files, options, limits, like, as_test=own_layout)
    )
    if not isinstance(contents, Matrix):
        from decoct.data.formats.pictures.column import ImageTable
        from decoct.data.image_table_source import ImageTableSource
        from decoct.data.tables.table_source import TableSource

        if isinstance(contents, ImageTable):
            return ImageTableSource(contents, y, options, limits, files, like)
        return TableSource(contents, y, options, files, like)
    if y is not None:
        if contents.y is not None:
            raise InputError("The file brings its own labels, so y is not needed. Leave y out.")
        contents.y = y
    return ArraySource(contents, options, limits, files, like)


def read_rows(x: Any, preparation: Preparation, limits: Limits | None = None) -> Raw:
    """New data as raw rows for `preparation`. A file is read the way the training file was."""
    if names_files(x, preparation):
        limits = limits or Limits()
        contents = formats.read(locate(x, limits), preparation.read_options, limits, preparation)
        if isinstance(contents, Matrix):
            return contents.x
        preparation.check_readable(contents.summary())
        return contents.raw_rows()
    if preparation.is_table:
        from decoct.data.tables.frames import as_frame

        return as_frame(x)
    if preparation.image_shape is not None and _is_table(x):
        from decoct.data.formats.pictures.in_memory import table_with_images
        from decoct.data.tables.frames import as_frame

        if table := table_with_images(x, as_frame(x), preparation.read_options, limits or Limits(), preparation):
            return table.raw_rows()
    return as_rows(x)


def names_files(x: Any, like: Preparation | None) -> bool:
    """A list of strings is texts, unless each names a table's part and no texts are expected."""
    if isinstance(x, str | os.PathLike | Files):
        return True
    if not isinstance(x, list | tuple) or not x:
        return False
    if any(isinstance(each, os.PathLike) for each in x[:100]):
        return all(isinstance(each, str | os.PathLike) for each in x)
    expects_texts = like is not None and like.has_text
    return not expects_texts and all(isinstance(each, str) and (is_part(each) or is_address(each)) for each in x)


def take_rows(raw: Raw, index: slice | np.ndarray) -> Raw:
    return raw.iloc[index] if hasattr(raw, "iloc") else raw[index]


def _in_memory(x: Any, options: ReadOptions, limits: Limits, like: Preparation | None) -> "Matrix | Table":
    if is_sparse(x) or not (_is_table(x) or (like is not None and like.is_table)):
        return Matrix(as_rows(x))

    from decoct.data.formats.pictures.in_memory import table_with_images
    from decoct.data.tables.frames import as_frame, frame_batches
    from decoct.data.tables.table import Table

    frame = as_frame(x)
    if pictured := table_with_images(x, frame, options, limits, like):
        return pictured
    table = Table(frame_batches(frame, limits), options, limits)
    if frame is not x and len(table.profiles) == 1 and table.profiles[0].words:
        table.profiles[0].kind = "text"  # a bare list of texts, however short or repetitive they are
    return table


def _is_table(x: Any) -> bool:
    if is_instance(x, "pandas", "DataFrame", "Series") or hasattr(x, "__arrow_c_stream__"):
        return True
    if isinstance(x, np.ndarray) and x.dtype != object:
        return x.dtype.kind in "UT" or x.dtype.names is not None
    if not isinstance(x, list | tuple | np.ndarray) or not getattr(x, "ndim", 1) or not len(x):
        return False
    cells = x[0] if isinstance(x[0], list | tuple) or getattr(x, "ndim", 1) == 2 else x[:100]
    return any(isinstance(cell, str | dict) for cell in cells)
