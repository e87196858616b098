"""One pass over every row, after the fit: the points' weights and nearest rows, and what steadies the MMDs."""

import numpy as np
import torch
from torch import Tensor

from decoct.numerics.blocks import block_rows
from decoct.numerics.distances import median_distance, squared_distances
from decoct.numerics.kernels.radial import Gaussian

ANCHORS = 32  # their kernel values cover the few directions that hold most of an MMD's sampling noise


class Census:
    """Takes the latents of all rows, in blocks of any size and order."""

    def __init__(self, points: Tensor, latents: Tensor) -> None:
        self._points, self._anchors = points, latents[:ANCHORS]
        self._kernel = Gaussian([median_distance(latents)])
        self._counts = points.new_zeros(len(points), dtype=torch.int64)
        self._gaps, self.nearest = points.new_full((len(points),), torch.inf), torch.zeros_like(self._counts)
        self._totals = points.new_zeros(len(self._anchors), dtype=torch.float64)

    def add(self, index: np.ndarray, latents: Tensor) -> None:
        size = block_rows(len(self._points))
        for numbers, rows in zip(
            torch.from_numpy(index).to(latents.device).split(size), latents.split(size), strict=True
        ):
            squared = squared_distances(rows, self._points)
            owners = squared.min(1).indices
            self._counts.index_add_(0, owners, torch.ones_like(owners))
            gaps, places = squared.T.contiguous().min(1)
            self.nearest = torch.where(gaps < self._gaps, numbers[places], self.nearest)
            self._gaps = torch.minimum(gaps, self._gaps)
            self._totals += self._kernel(rows, self._anchors).sum(0)

    @property
    def weights(self) -> Tensor:
        """The share of the rows nearest to each point. Equal points share their rows."""
        _, groups, sizes = self._points.unique(dim=0, return_inverse=True, return_counts=True)
        totals = torch.zeros_like(sizes).index_add_(0, groups, self._counts)
        return (totals.double() / sizes)[groups] / self._counts.sum()

    def offsets(self, latents: Tensor) -> Tensor:
        """Features of these rows (n, anchors), whose mean over all rows is zero."""
        return self._kernel(latents, self._anchors).double() - self._totals / self._counts.sum()
