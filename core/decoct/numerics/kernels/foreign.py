"""A user's gpytorch kernel as one of ours."""

import copy
from typing import Any, Self

import torch
from torch import Tensor

from decoct.errors import InputError
from decoct.numerics.kernels.base import Kernel


class Foreign(Kernel):
    """Wraps a copy, with its parameters frozen, so that the user's object is left as it was."""

    def __init__(self, kernel: Any) -> None:
        import gpytorch  # slow to load, and only needed here

        if not isinstance(kernel, gpytorch.kernels.Kernel):
            raise InputError(f"kernel={kernel!r:.80} is neither a kernel's name nor a gpytorch kernel.")
        self.name = type(kernel).__name__
        self._kernel = copy.deepcopy(kernel).to(torch.float32).requires_grad_(False)

    def to(self, device: torch.device) -> Self:
        self._kernel.to(device)
        return self

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        return self._kernel(a, b).to_dense()
