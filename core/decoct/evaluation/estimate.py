"""An MMD from a whole data set, estimated on a sample of it, with a standard error.

The square is a difference near 1e-4 between terms near 0.6. So one sample serves every term. It is cut into folds,
and only products between different folds are used, which leaves no bias. The error is the jackknife's over folds.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.sums import mean_products, uniform
from decoct.progress import Tick

FOLDS = 8
ROWS_PER_OFFSET = 8  # in a fold. With fewer, calibrating adds more noise than it removes.


@dataclass(frozen=True)
class Estimate:
    """One number for each kernel of a stack."""

    value: Tensor
    error: Tensor


@dataclass(frozen=True)
class Sample:
    """How a sample's rows stand for a population of which they are the share `coverage`."""

    weights: Tensor  # (n, folds); each column sums to 1, over its own rows
    coverage: float
    masses: Tensor | None = None

    @classmethod
    def of(
        cls, rows: Tensor, population: float, offsets: Tensor | None = None, masses: Tensor | None = None
    ) -> "Sample":
        """`offsets` (n, k) are features whose mean over the population is zero. Each fold is weighted to match.

        Rows that were drawn alike, but do not weigh alike, have `masses` (n,) instead.
        """
        n = len(rows)

        def shares_of(some: slice) -> Tensor:
            return uniform(rows[some]) if masses is None else masses[some] / masses[some].sum()

        if n >= population or n < 2 * FOLDS:
            return cls(shares_of(slice(None))[:, None], 1.0, masses)
        weights = rows.new_zeros(n, FOLDS)
        for fold in range(FOLDS):
            shares = shares_of(slice(fold, None, FOLDS))
            if offsets is not None and len(shares) >= ROWS_PER_OFFSET * offsets.shape[1]:
                mean = offsets[fold::FOLDS].mean(0)
                centred = offsets[fold::FOLDS] - mean
                gram = centred.T @ centred
                gram.diagonal().add_(1e-4 * gram.trace() + 1e-12)
                shares = shares - (centred @ torch.linalg.solve(gram, mean)).float()
            weights[fold::FOLDS, fold] = shares
        return cls(weights, n / population, masses)


def to_points(kernel: Kernel, rows: Tensor, sample: Sample, points: Tensor, tick: Tick) -> tuple[Estimate, Tensor]:
    """The MMD from the population to `points`, and the root mean square MMD of as many random rows."""
    weights = torch.block_diag(sample.weights, uniform(points)[:, None])
    products = mean_products(kernel, torch.cat([rows, points]), weights, tick)
    own, cross = products[..., :-1, :-1], products[..., :-1, -1:]
    variance = (kernel.diagonal(rows) @ sample.weights.mean(1)).double() - _unbiased(own, sample.coverage)
    drawn = min(1.0, len(points) * sample.coverage / len(rows))  # random rows are drawn without replacement
    random = (variance * (1 - drawn) / len(points)).clamp(min=0).sqrt()
    return _estimate(own - cross - cross.mT + products[..., -1:, -1:], sample.coverage), random


def to_rebuilt(kernel: Kernel, rows: Tensor, sample: Sample, rebuilt: Tensor, tick: Tick) -> Estimate:
    """The MMD from the population to its own reconstruction, of which `rebuilt` holds the sample's."""
    weights = torch.cat([sample.weights, -sample.weights])
    return _estimate(mean_products(kernel, torch.cat([rows, rebuilt]), weights, tick), sample.coverage)


def _unbiased(products: Tensor, coverage: float) -> Tensor:
    """A squared norm, from the inner products (..., folds, folds) between the folds' estimates of the vector."""
    folds, whole = products.shape[-1], products.mean((-2, -1))
    if folds == 1:
        return whole
    between = (whole * folds - products.diagonal(dim1=-2, dim2=-1).mean(-1)) / (folds - 1)
    return torch.lerp(between, whole, coverage)  # folds of a finite population are not quite independent


def _estimate(products: Tensor, coverage: float) -> Estimate:
    folds, square = products.shape[-1], _unbiased(products, coverage).clamp(min=0)
    if folds == 1:
        return Estimate(square.sqrt(), torch.zeros_like(square))
    each = products.sum(-1) - products.diagonal(dim1=-2, dim2=-1)
    left_out = (each.sum(-1, keepdim=True) - 2 * each) / ((folds - 1) * (folds - 2))
    error = (left_out.var(-1, correction=0) * (folds - 1) * (1 - coverage)).sqrt()
    return Estimate(square.sqrt(), ((square + error).sqrt() - (square - error).clamp(min=0).sqrt()) / 2)
