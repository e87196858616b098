"""`predict`: a Gaussian process under the NTK, conditioned on the distilled set alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from decoct.learners.stand_in import PointsAndBatch
from decoct.numerics.distances import head
from decoct.numerics.kernels.ntk import NTK, scaled_ntk
from decoct.numerics.kernels.sums import kernel_matrix, kernel_sums
from decoct.numerics.solve import ridge, solve

LEAST_NOISE = 1e-6  # relative to the prior variance, as every noise here is
USUAL_NOISE = 0.1  # also about where gradient descent on a wide network stops
NOISES = (1e-3, 1e-2, USUAL_NOISE, 1.0)  # what the labels' noise is chosen from
MANY_POINTS = 1_024  # beyond it each factorisation takes seconds, so only the usual noise is tried


def noises(m: int) -> tuple[float, ...]:
    return NOISES if m <= MANY_POINTS else (USUAL_NOISE,)


def evenly_spaced(rows: Tensor, count: int | None) -> Tensor:
    """Or all, without a count."""
    if count is None or count >= len(rows):
        return rows
    return rows[torch.arange(count, device=rows.device) * len(rows) // count]


@dataclass(frozen=True)
class Predictor:
    """The GP's settings."""

    bias: float
    noise: float
    basis: int | None = None  # where so many evenly spaced points settle the others' values

    @classmethod
    def tuned(cls, points: Tensor, values: Tensor, latents: Tensor, truth: Tensor) -> "Predictor":
        """For the points' own labels, at the noise that best predicts `truth` (n, c) at the head of `latents`."""
        kernel, choices = scaled_ntk(latents), noises(len(points))
        if len(choices) == 1:
            return cls(kernel.bias, *choices)
        gram, cross = kernel(points, points), kernel(head(latents), points).double()
        return cls(kernel.bias, min(choices, key=lambda noise: float(truth.dist(cross @ solve(gram, values, noise)))))

    def given(self, points: Tensor, values: Tensor) -> Callable[[Tensor], Tensor]:
        """The map from latents (n, p) to the posterior means (n, c), given `values` (m, c) at the points."""
        kernel, points = NTK(self.bias), evenly_spaced(points, self.basis).double()
        coefficients = solve(kernel_matrix(kernel, points), evenly_spaced(values, self.basis), self.noise)
        return partial(_means, kernel, points, coefficients)


def _means(kernel: NTK, points: Tensor, coefficients: Tensor, latents: Tensor) -> Tensor:
    return kernel_sums(kernel, latents.double(), points, coefficients)


def soft_label_process(given: PointsAndBatch) -> Tensor:
    """The posterior mean from soft labels: a stand-in for `predict`, and for a wide network trained on them."""
    points, kernel = given.points, NTK((given.energy / given.points.shape[1]) ** 0.5)
    return kernel(given.batch, points) @ ridge(kernel(points, points), given.soft_values, USUAL_NOISE * given.energy)
