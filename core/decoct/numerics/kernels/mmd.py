"""The maximum mean discrepancy between two sets of rows."""

import torch
from torch import Tensor

from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.sums import mean_products, uniform


def squared_mmd(kernel: Kernel, x: Tensor, y: Tensor) -> Tensor:
    """mean k(x, x) - 2 mean k(x, y) + mean k(y, y) for rows x (n, d) and y (m, d). Differentiable."""
    signed = torch.cat([uniform(x), -uniform(y)])
    return mean_products(kernel, torch.cat([x, y]), signed[:, None])[0, 0]


def mmd(kernel: Kernel, x: Tensor, y: Tensor) -> float:
    """The MMD itself. Rounding can take its square below zero, which counts as zero."""
    return float(squared_mmd(kernel, x, y).clamp(min=0).sqrt())


def mmd_loss(kernel: Kernel, points: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """The squared MMD from m points to weighted rows, less the rows' own term, which no point can change."""
    # A kernel is symmetric, so twice the gradient through one side is that through both.
    own = (kernel(points, points.detach()) @ uniform(points)).double().mean()
    return 2 * own - own.detach() - 2 * (kernel(points, rows) @ weights).double().mean()
