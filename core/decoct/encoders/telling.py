"""Linear encoders that keep the directions in which the labels change, where there is no room for all the others."""

from collections.abc import Callable

import torch
from torch import Tensor

from decoct.encoders.interface import Codec, Training
from decoct.encoders.pca import Axes, principal_axes
from decoct.numerics.distances import head, median_distance
from decoct.numerics.kernels.radial import Gaussian
from decoct.numerics.solve import solve

KERNEL_WIDTH, RIDGE = 0.7, 0.1  # the first is times the median distance
SLOPE_DRAWS = 16  # random blends of the outputs, so that many classes cost no more than few
VARIANCE_SHARE = 0.3  # beside the slopes. It settles what they leave open, and keeps decoded points recognisable.


def telling_codecs(training: Training, widest: int) -> Callable[[int], Codec]:
    """For each p up to `widest`: a projection on p directions, among twice `widest` principal axes."""
    axes = principal_axes(training, min(2 * widest, training.rows.shape[1]))
    variances = axes.variances + 1e-6 * axes.variances[0] + 1e-24
    gains = variances**-0.25  # halfway to white
    rows = (head(training.rows) - axes.mean) @ (axes.directions * gains)
    slopes = _slope_products(rows, training.task.values(head(training.targets)), training.generator)
    merits = slopes / (slopes.trace() + 1e-24) + VARIANCE_SHARE * torch.diag(variances / variances.sum())
    ranked = torch.linalg.qr(gains[:, None] * torch.linalg.eigh(merits).eigenvectors.flip(1)).Q

    def codec(p: int) -> Codec:
        kept = ranked[:, :p]
        return Axes.of(axes.mean, (kept.T * variances) @ kept, p, axes.directions @ kept).codec(p)

    return codec


def _slope_products(rows: Tensor, values: Tensor, generator: torch.Generator) -> Tensor:
    """The summed outer products (k, k) of a kernel regression's gradients at the rows (Radhakrishnan et al., 2024)."""
    kernel = Gaussian([KERNEL_WIDTH * median_distance(rows)])
    gram = kernel(rows, rows)
    blends = torch.randn(values.shape[1], SLOPE_DRAWS, generator=generator, device=rows.device)
    weights = solve(gram, (values - values.mean(0)) @ torch.linalg.qr(blends).Q, RIDGE).float()
    slopes = torch.cat([gram @ (each * rows) - (gram @ each) * rows for each in weights.split(1, 1)])
    return slopes.T @ slopes
