"""One flat record for a job."""

import os
from typing import Any

import numpy as np
import torch

from decoct.data.limits import Limits
from decoct.data.source import Raw, Source
from decoct.encoders.interface import EncodedRows
from decoct.encoders.vectoriser import Vectoriser
from decoct.errors import InputError
from decoct.job.sampling import Split
from decoct.methods.contract import Distilled, Problem
from decoct.numerics.devices import choose_device
from decoct.numerics.kernels.foreign import Foreign
from decoct.options import parse_options
from decoct.result.contents import Origin
from decoct.result.result import Result, load
from decoct.tasks.task import Task


class Job:
    """What was asked for, and then what each stage adds."""

    # read
    source: Source
    origin: Origin
    task: Task
    strata: np.ndarray  # of each of the source's rows
    counts: np.ndarray  # points in each stratum
    split: Split
    # prepare
    vectoriser: Vectoriser
    working: np.ndarray  # the source's rows that the encoder and the points are fitted to, in random order
    working_numbers: tuple[torch.Tensor, torch.Tensor]  # those rows (n, d), and their targets
    unseen_numbers: tuple[torch.Tensor, torch.Tensor]  # the same of the first held-out rows, or of the test set
    # encode
    problem: Problem
    unseen: EncodedRows
    # compress
    distilled: Distilled
    decoded: Raw
    labels: np.ndarray | None
    points: EncodedRows  # whose rows are exactly `decoded`, prepared
    real: np.ndarray | None  # the source's rows that `decoded` holds, where it holds real ones
    # measure
    result: Result

    def __init__(self, keywords: dict[str, Any], test: Any, limits: Limits | None) -> None:
        """Python can pass two options as objects, which JSON and flags cannot: `encoder_from` and `kernel`."""
        given = {
            name: value.tolist() if isinstance(value, np.generic | np.ndarray) else value
            for name, value in keywords.items()
        }
        self.test, self.limits, self.earlier = test, limits or Limits(), _earlier_result(given.get("encoder_from"))
        own_kernel = None if isinstance(given.get("kernel", ""), str) else given.pop("kernel")
        # The manifest is handed out, so it names the earlier job by its input's hash and never by a path.
        self.options = parse_options({**given, "encoder_from": self.earlier and self.earlier.origin.sha256})
        self.device = choose_device(self.options.device)
        self.kernel = None if own_kernel is None else Foreign(own_kernel, self.device)
        if self.kernel and ("kernel" not in self.options.traits.own_options or self.options.bandwidth != "auto"):
            raise InputError("A gpytorch kernel applies to method='bdc' only, and takes no bandwidth: it has its own.")
        self.generator = torch.Generator(self.device).manual_seed(self.options.seed)  # all of torch's randomness
        self.notes: list[str] = []


def _earlier_result(given: Any) -> Result | None:
    if given is None or isinstance(given, Result):
        return given
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"encoder_from={given!r:.80} is neither a Result nor the path of a saved one.")
    return load(given)
