"""A kernel matrix a tile at a time: whole, or as weighted sums for which it is never held."""

import torch
from torch import Tensor

from decoct.numerics.blocks import TILE_SIDE
from decoct.numerics.devices import large_empty
from decoct.numerics.kernels.base import Kernel
from decoct.progress import Tick, silent


def kernel_matrix(kernel: Kernel, rows: Tensor) -> Tensor:
    """k(rows, rows), of which only one half is computed. No gradient passes."""
    side, matrix = TILE_SIDE[rows.device.type] // 2, large_empty(rows, len(rows), len(rows))
    for start in range(0, len(rows), side):
        span, end = slice(start, start + side), start + side
        matrix[span, :end] = kernel(rows[span], rows[:end])
        matrix[:start, span] = matrix[span, :start].T
    return matrix


def kernel_sums(kernel: Kernel, a: Tensor, b: Tensor, weights: Tensor, tick: Tick = silent) -> Tensor:
    """sum_j k(a_i, b_j) weights_j in float64: (n,) for weights (m,), or (n, c) for weights (m, c)."""
    side = TILE_SIDE[a.device.type]
    total = a.new_zeros(len(a), *weights.shape[1:], dtype=torch.float64)
    for start in range(0, len(b), side):
        tick(start / len(b))
        columns, shares = b[start : start + side], weights[start : start + side].to(a.dtype)
        total += torch.cat([kernel(rows, columns) @ shares for rows in a.split(side)])
    return total


def mean_products(kernel: Kernel, rows: Tensor, weights: Tensor, tick: Tick = silent) -> Tensor:
    """Inner products between c weighted kernel means: weights.T @ k(rows, rows) @ weights, (c, c) in float64.

    A kernel that gives a stack of matrices gives a stack of answers. Tiles below the diagonal are not computed.
    """
    side = TILE_SIDE[rows.device.type] // 2  # small tiles waste less on the diagonal
    tiles = list(zip(rows.split(side), weights.to(rows.dtype).split(side), strict=True))
    half = rows.new_zeros((), dtype=torch.float64)
    for i, (a, left) in enumerate(tiles):
        tick(i / len(tiles))
        for j, (b, right) in enumerate(tiles[i:]):
            half = half + ((left.T @ kernel(a, b)).double() @ right.double()) * (1.0 if j else 0.5)
    return half + half.mT


def uniform(rows: Tensor) -> Tensor:
    """Equal weights that sum to 1: (n,)."""
    return rows.new_full((len(rows),), 1 / len(rows))
