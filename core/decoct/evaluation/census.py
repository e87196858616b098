"""One pass over every row, after the fit: the points' weights and nearest rows, and what steadies the MMDs."""

import math

import numpy as np
import torch
from torch import Tensor

from decoct.numerics.blocks import block_rows
from decoct.numerics.distances import median_distance
from decoct.numerics.kernels.radial import Gaussian

ANCHORS = 32  # their kernel values cover the few directions that hold most of an MMD's sampling noise


class Census:
    """Takes the latents of all rows, in blocks of any size and order."""

    def __init__(
        self, points: Tensor, latents: Tensor, weights: np.ndarray | None = None, real: float = math.inf
    ) -> None:
        """With the `weights` of all rows. Only the first `real` rows can be a point's nearest."""
        self._weights, self._real = None if weights is None else torch.from_numpy(weights).to(points.device), real
        self._points, self._anchors = points, latents[:ANCHORS]
        self._kernel = Gaussian([median_distance(latents)])
        self._counts = points.new_zeros(len(points), dtype=torch.float64)
        self._gaps = points.new_full((len(points),), torch.inf)
        self.nearest = points.new_zeros(len(points), dtype=torch.int64)
        self._totals = points.new_zeros(len(self._anchors), dtype=torch.float64)

    def add(self, index: np.ndarray, latents: Tensor) -> None:
        size, norms = block_rows(len(self._points)), self._points.square().sum(1)
        for numbers, rows in zip(
            torch.from_numpy(index).to(latents.device).split(size), latents.split(size), strict=True
        ):
            squared = torch.addmm(norms, rows, self._points.T, alpha=-2)  # but for each row's own norm
            owners = squared.min(1).indices
            weights = torch.ones_like(owners).double() if self._weights is None else self._weights[numbers]
            self._counts.index_put_((owners,), weights, accumulate=True)  # whose sums have a fixed order on a GPU too
            squared += torch.where(numbers >= self._real, torch.inf, torch.linalg.vecdot(rows, rows))[:, None]
            gaps = squared.amin(0)  # which is far quicker than finding where, and few points gain from a later block
            gaining = (gaps < self._gaps).nonzero()[:, 0]
            self.nearest[gaining] = numbers[squared.index_select(1, gaining).min(0).indices]
            self._gaps = torch.minimum(gaps, self._gaps)
            self._totals += (self._kernel(rows, self._anchors) * weights.float()[:, None]).sum(0)

    @property
    def weights(self) -> Tensor:
        """The share of the weight nearest to each point. Equal points share their rows."""
        _, groups, sizes = self._points.unique(dim=0, return_inverse=True, return_counts=True)
        totals = self._counts.new_zeros(len(sizes)).index_put_((groups,), self._counts, accumulate=True)
        return (totals / sizes)[groups] / self._counts.sum()

    def offsets(self, latents: Tensor) -> Tensor:
        """Features of these rows (n, anchors), whose mean over all rows is zero."""
        return self._kernel(latents, self._anchors).double() - self._totals / self._counts.sum()
