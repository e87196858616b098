"""Files to rows, rows to numbers and back, and the size limits.

Nothing here loads torch, and only tables load pandas and pyarrow. The names below are imported on first use, because
the options live on `ReadOptions` and the command line's help should not wait for numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from decoct.data.choice import ColumnChoice, check_columns
from decoct.data.limits import Limits
from decoct.data.read_options import ReadOptions
from decoct.data.summary import ColumnSummary, Summary

if TYPE_CHECKING:
    from decoct.data.decoded import read_decoded, write_decoded
    from decoct.data.fitting import fit_preparation, load_preparation
    from decoct.data.opening import describe, open_source, read_rows, real_rows, take_rows
    from decoct.data.preparation import Domain, Preparation
    from decoct.data.source import Raw, Source
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = (import_module(f"{__name__}.{each}") for each in ("preparation", "opening", "fitting", "decoded"))
        return next(getattr(home, name) for home in homes if hasattr(home, name))


__all__ = [
    "ColumnChoice",
    "ColumnSummary",
    "Domain",
    "Limits",
    "Preparation",
    "Raw",
    "ReadOptions",
    "Source",
    "Summary",
    "check_columns",
    "describe",
    "fit_preparation",
    "load_preparation",
    "open_source",
    "read_decoded",
    "read_rows",
    "real_rows",
    "take_rows",
    "write_decoded",
]
