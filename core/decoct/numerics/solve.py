"""Linear systems in a kernel matrix."""

import torch
from torch import Tensor
from torch.linalg import solve_triangular


def cholesky(matrix: Tensor, share: float) -> Tensor:
    """The float64 lower factor of `matrix` plus a ridge, which is this `share` of its mean diagonal.

    Near-duplicate rows make a float32 kernel matrix slightly indefinite, so the ridge grows until it factorises.
    """
    shifted = matrix.double()  # a large one is not copied, so its diagonal is put back
    diagonal, step = shifted.diagonal().clone(), share * shifted.diagonal().mean().clamp(min=1e-30)
    try:
        for _ in range(8):
            shifted.diagonal().add_(step)
            factor, failed = torch.linalg.cholesky_ex(shifted)
            if not failed:
                return factor
            step = 10 * step
        return torch.linalg.cholesky(shifted)
    finally:
        shifted.diagonal().copy_(diagonal)


def solve(matrix: Tensor, right: Tensor, share: float) -> Tensor:
    """(matrix + ridge)^-1 right, in float64, for right (m, c)."""
    factor = cholesky(matrix, share)  # which `torch.cholesky_solve` would copy
    return solve_triangular(factor.T, solve_triangular(factor, right.double(), upper=False), upper=True)


def with_penalty(gram: Tensor, penalty: float) -> Tensor:
    return gram.add(torch.eye(len(gram), device=gram.device), alpha=penalty)


def ridge(gram: Tensor, values: Tensor, penalty: float) -> Tensor:
    """Kernel ridge coefficients (m, c). Unlike `solve` it is cheap to differentiate, and never waits on the host."""
    return torch.linalg.solve_ex(with_penalty(gram, penalty), values).result
