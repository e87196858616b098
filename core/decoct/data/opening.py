"""Whatever a user hands over, as a source or as raw rows."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from decoct.data import formats
from decoct.data.array_source import ArraySource, Matrix
from decoct.data.arrays import as_numbers, is_sparse, require_numbers
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.read_options import ReadOptions
from decoct.data.source import Raw, Source
from decoct.data.summary import Summary
from decoct.errors import InputError

if TYPE_CHECKING:
    from decoct.options import Options


def open_source(
    x: Any, y: Any, options: "Options", limits: Limits | None = None, like: Preparation | None = None
) -> Source:
    """Opens an array, tensor, nested list, path, DataFrame or list of texts. A test set is opened `like` its data."""
    limits = limits or Limits()
    path = Path(x) if isinstance(x, str | os.PathLike) else None
    contents = _contents(x, options, limits, like)
    if y is not None:
        if contents.y is not None:
            raise InputError("The file brings its own labels, so y is not needed. Leave y out.")
        contents.y = y
    return ArraySource(contents, options, limits, path)


def read_rows(x: Any, preparation: Preparation, limits: Limits | None = None) -> Raw:
    """New data as raw rows for `preparation`. A file is read the way the training file was."""
    contents = _contents(x, preparation.read_options, limits or Limits(), preparation)
    return contents.dense(slice(None))


def take_rows(raw: Raw, index: slice | np.ndarray) -> Raw:
    return raw.iloc[index] if hasattr(raw, "iloc") else raw[index]


def real_rows(source: Source, index: np.ndarray) -> Raw:
    """Real rows in the form of a result's `decoded`: with the label's column, and without ignored ones."""
    return source.whole_rows(index)


def describe(path: str | os.PathLike[str], options: ReadOptions | None = None, limits: Limits | None = None) -> Summary:
    """Reads a file through, in little memory, and says what was understood. Raises what reading it for a job would."""
    return formats.describe(Path(path), options or ReadOptions(), limits or Limits())


def _contents(x: Any, options: ReadOptions, limits: Limits, like: Preparation | None) -> Matrix:
    if isinstance(x, str | os.PathLike):
        return formats.read(Path(x), options, limits, like)
    if is_sparse(x):
        require_numbers(x.dtype)
        return Matrix(x.tocsr())
    return Matrix(as_numbers(x))
