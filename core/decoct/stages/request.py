"""A call's keywords, checked and turned into objects."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from decoct.data import Limits
from decoct.errors import InputError
from decoct.hardware import choose_device
from decoct.kernels.foreign import Foreign
from decoct.options import Options, parse_options
from decoct.result import Result
from decoct.storage import load


@dataclass(frozen=True)
class Request:
    options: Options
    limits: Limits
    test: Any  # a second data set to measure on, or None
    earlier: Result | None  # whose encoder is reused
    kernel: Foreign | None
    device: torch.device
    generator: torch.Generator  # the source of all of torch's randomness in the job


def understand(keywords: dict[str, Any], test: Any, limits: Limits | None) -> Request:
    """Python can pass two options as objects, which JSON and flags cannot: `encoder_from` and `kernel`."""
    given = {
        name: value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        for name, value in keywords.items()
    }
    earlier = _earlier_result(given.get("encoder_from"))
    own_kernel = None if isinstance(given.get("kernel", ""), str) else given.pop("kernel")
    # The manifest is handed out, so it names the earlier job by its input's hash and never by a path.
    options = parse_options({**given, "encoder_from": earlier and earlier.origin.sha256})
    device = choose_device(options.device)
    kernel = None if own_kernel is None else Foreign(own_kernel, options, device)
    generator = torch.Generator(device).manual_seed(options.seed)
    return Request(options, limits or Limits(), test, earlier, kernel, device, generator)


def _earlier_result(given: Any) -> Result | None:
    if given is None or isinstance(given, Result):
        return given
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"encoder_from={given!r:.80} is neither a Result nor the path of a saved one.")
    return load(given)
