"""Files to rows, rows to numbers and back, and the size limits. Nothing here loads torch, and only tables pandas."""

from os import PathLike
from pathlib import Path

from decoct.data.limits import Limits
from decoct.data.summary import Summary
from decoct.options import ReadOptions


def describe(path: str | PathLike[str], options: ReadOptions | None = None, limits: Limits | None = None) -> Summary:
    """Reads a file through, in little memory, and says what was understood."""
    from decoct.data.formats import summary_of  # the command line's help should not wait for numpy

    return summary_of(Path(path), options or ReadOptions(), limits or Limits())
