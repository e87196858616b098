"""Distances between rows, and the kernel widths that follow from them."""

import torch
from torch import Tensor

from decoct.hardware import coarse_matmul

WIDTH_ROWS = 512  # their 130,000 pairs fix the median to about 2%
SEARCH_CELLS = 2**20  # distances held at once by `nearest`: a tile that stays in cache


def squared_distances(a: Tensor, b: Tensor, *, coarse: bool = False) -> Tensor:
    """|a_i - b_j|² (n, m), for rows that lie near the origin. `coarse` trades digits for speed."""
    if coarse:
        return coarse_matmul(-2 * a, b.T).add_(_norms(a)).add_(_norms(b).T).clamp_(min=0)
    return scaled_distances(a, b, 1.0).clamp_(min=0)


def scaled_distances(a: Tensor, b: Tensor, factor: float) -> Tensor:
    """factor * |a_i - b_j|² in one product, by appending the norms and a 1. Values near 0 may get either sign."""
    left, right = _norms(a), _norms(b)
    rows, columns = torch.cat([a, left, torch.ones_like(left)], 1), torch.cat([b, torch.ones_like(right), right], 1)
    rows[:, :-2] *= -2 * factor
    rows[:, -2:] *= factor
    return rows @ columns.T


def _norms(rows: Tensor) -> Tensor:
    return torch.linalg.vecdot(rows, rows)[:, None]


def nearest(rows: Tensor, points: Tensor) -> Tensor:
    """The position of each row's nearest point: (n,)."""
    norms, size = points.square().sum(1), max(1, SEARCH_CELLS // len(points))
    return torch.cat([torch.addmm(norms, tile, points.T, alpha=-2).min(1).indices for tile in rows.split(size)])


def median_distance(rows: Tensor) -> float:
    """The median distance between unequal rows, which are in random order. Always positive."""
    distances = torch.pdist(rows[:WIDTH_ROWS])
    if not distances.any():  # nearly all rows are the same, so look at the whole for the others
        distances = torch.cat([(tile - rows[0]).norm(dim=1) for tile in rows.split(4096)])
    return float(distances[distances > 0].median()) if distances.any() else 1.0


def spacing(rows: Tensor, m: int) -> float:
    """The median distance from one of m random rows to the nearest unequal one. Infinite if there is none."""
    distances = torch.cdist(rows[: min(m, 128)], rows[:m], compute_mode="donot_use_mm_for_euclid_dist")
    return float(distances.masked_fill(distances == 0, torch.inf).amin(1).median())
