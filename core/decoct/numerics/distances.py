"""Distances between rows, and the sizes that follow from them."""

import torch
from torch import Tensor

from decoct.numerics.blocks import block_rows
from decoct.numerics.devices import coarse_matmul
from decoct.numerics.sketching import sketched

WIDTH_ROWS = 512  # their 130,000 pairs fix the median to about 2%
HEAD_ROWS = 4_096  # they fix a variance to about 2%


def head(rows: Tensor) -> Tensor:
    """Enough of these rows, which are in random order, to take a size from."""
    return rows[:HEAD_ROWS]


def spread(rows: Tensor) -> Tensor:
    """The root of the columns' mean variance, or 1 where all rows are the same."""
    deviation = (rows - rows.mean(0)).square().mean().sqrt()
    return torch.where(deviation > 1e-12, deviation, 1.0)


def squared_distances(a: Tensor, b: Tensor, factor: float = 1.0, *, coarse: bool = False) -> Tensor:
    """factor * |a_i - b_j|² (n, m), for rows that lie near the origin. `coarse` trades digits for speed."""
    left, right = _norms(a), _norms(b)
    if coarse:
        scaled = coarse_matmul(-2 * factor * a, b.T).add_(factor * left).add_(factor * right.T)
    else:  # one product, by appending the norms and a 1
        rows = factor * torch.cat([-2 * a, left, torch.ones_like(left)], 1)
        scaled = rows @ torch.cat([b, torch.ones_like(right), right], 1).T
    return scaled.relu_() if factor > 0 else scaled.clamp_(max=0)


def _norms(rows: Tensor) -> Tensor:
    return torch.linalg.vecdot(rows, rows)[:, None]


def nearest(rows: Tensor, points: Tensor) -> Tensor:
    """The position of each row's nearest point: (n,)."""
    norms, size = points.square().sum(1), block_rows(len(points))
    return torch.cat([torch.addmm(norms, tile, points.T, alpha=-2).min(1).indices for tile in rows.split(size)])


def median_distance(rows: Tensor) -> float:
    """The median distance between unequal rows, which are in random order. Always positive."""
    distances = torch.pdist(sketched(rows[:WIDTH_ROWS]))
    if not distances.any():  # nearly all rows are the same, so look at the whole for the others
        distances = torch.cat([(tile - rows[0]).norm(dim=1) for tile in rows.split(HEAD_ROWS)])
    return float(distances[distances > 0].median()) if distances.any() else 1.0


def spacing(rows: Tensor, m: int) -> float:
    """The median distance from one of m random rows to the nearest unequal one. Infinite if there is none."""
    rows = sketched(rows[:m])
    distances = torch.cdist(rows[:128], rows, compute_mode="donot_use_mm_for_euclid_dist")
    return float(distances.masked_fill(distances == 0, torch.inf).amin(1).median())
