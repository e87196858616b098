"""Distil a large data set into a few hundred points that stand in for it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from decoct.errors import Cancelled, DecoctError, Diverged, InputError, OutOfMemory, Unavailable

if TYPE_CHECKING:
    from decoct.data.limits import Limits
    from decoct.estimator import Distiller
    from decoct.job.pipeline import distill
    from decoct.options import Options
    from decoct.progress import Progress
    from decoct.result.result import Result, load

__all__ = ["Cancelled", "DecoctError", "Diverged", "InputError", "OutOfMemory", "Unavailable"]
__all__ += ["Distiller", "Limits", "Options", "Progress", "Result", "distill", "load"]

# Loaded on first use, so that the API process, the client and `decoct --help` never import torch.
_HOMES = {
    "Distiller": "decoct.estimator",
    "Limits": "decoct.data.limits",
    "Options": "decoct.options",
    "Progress": "decoct.progress",
    "Result": "decoct.result.result",
    "distill": "decoct.job.pipeline",
    "load": "decoct.result.result",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'decoct' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
