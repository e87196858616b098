"""Files to rows, rows to numbers and back, and the size limits. Nothing here loads torch, and only tables pandas."""

from typing import TYPE_CHECKING

from decoct.data.limits import Limits
from decoct.data.roles import check_kinds
from decoct.data.summary import Summary
from decoct.options import ReadOptions

if TYPE_CHECKING:
    from decoct.data.files import Files, Location


def describe(path: "Location | Files", options: ReadOptions | None = None, limits: Limits | None = None) -> Summary:
    """Reads a file, or a table's parts, through in little memory, and says what was understood."""
    from decoct.data.files import locate  # the command line's help should not wait for numpy
    from decoct.data.formats import summary_of

    options, limits = options or ReadOptions(), limits or Limits()
    summary = summary_of(locate(path, limits), options, limits)
    check_kinds(summary, options)
    return summary
