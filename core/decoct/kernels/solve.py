"""Linear systems in a kernel matrix."""

import torch
from torch import Tensor


def cholesky(matrix: Tensor, ridge: float) -> Tensor:
    """The float64 lower factor of `matrix` plus a ridge, which is relative to its mean diagonal.

    Near-duplicate rows make a float32 kernel matrix slightly indefinite, so the ridge grows until it factorises.
    """
    shifted = matrix.to(torch.float64, copy=True)
    step = ridge * shifted.diagonal().mean().clamp(min=1e-30)
    for _ in range(8):
        shifted.diagonal().add_(step)
        factor, failed = torch.linalg.cholesky_ex(shifted)
        if not failed:
            return factor
        step = 10 * step
    return torch.linalg.cholesky(shifted)


def solve(matrix: Tensor, right: Tensor, ridge: float) -> Tensor:
    """(matrix + ridge)^-1 right, in float64, for right (m, c)."""
    return torch.cholesky_solve(right.double(), cholesky(matrix, ridge))
