"""What a kernel is."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor


class Kernel(ABC):
    """A positive definite function of two rows."""

    @abstractmethod
    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        """The matrix (n, m) for rows a (n, d) and b (m, d), differentiable in both. Callers keep it tile-sized."""

    def diagonal(self, a: Tensor) -> Tensor:
        """k(x, x) for each row: (n,)."""
        return torch.cat([self(tile, tile).diagonal(dim1=-2, dim2=-1) for tile in a.split(128)], -1)
