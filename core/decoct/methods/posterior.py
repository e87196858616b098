"""The sparse GP's posterior over the rows, given its inducing points: LD's soft labels."""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from decoct.descent import lbfgs
from decoct.kernels.ntk import scaled_ntk
from decoct.kernels.solve import cholesky
from decoct.kernels.sums import tile_side
from decoct.methods.problem import Problem
from decoct.progress import Tick

JITTER = 1e-6  # the least ridge, relative to the prior variance
NOISES = (1e-3, 1e-2, 0.1, 1.0)  # what the labels' noise is chosen from, on the same scale
LOGIT_VARIANCE = 10.0  # the prior variance of a logit. More gives labels that a finite network cannot follow.
CROSS_NUMBERS = 2**25  # rows x points that are held; beyond about 600 points, a sample of the rows
SOFTMAX_STEPS = 32
MOST_LOGITS = 2**17  # points x classes; beyond it the softmax fit costs more than the rest of the job
MANY_POINTS = 1_024  # beyond it each factorisation takes seconds, so only one noise is tried
USUAL_NOISE = 0.1


def as_values(targets: Tensor, classes: int) -> Tensor:
    """What a GP regresses on: one-hot classes (n, classes), or the responses themselves."""
    if targets.is_floating_point():
        return targets
    return (targets[:, None] == torch.arange(classes, device=targets.device)).float()


class SparsePosterior:
    """Bayesian linear regression on the features k(row, points), whose prior precision is k(points, points)."""

    def __init__(self, problem: Problem, points: Tensor, tick: Tick) -> None:
        assert problem.targets is not None
        latents, kernel = problem.latents, scaled_ntk(problem.latents)
        m, self.n = len(points), min(len(latents), max(CROSS_NUMBERS // len(points), 2 * len(points)))
        self.targets, self.classes = problem.targets[: self.n], len(problem.counts)
        self.variance = float(kernel.diagonal(latents[: self.n]).mean())
        self.factor = cholesky(kernel(points.double(), points.double()), JITTER)
        # Whitened by the prior, the features are well enough conditioned for float32.
        whiten = torch.linalg.solve_triangular(self.factor, torch.eye(m, device=points.device).double(), upper=False)
        whiten, side = whiten.T.float(), tile_side(points.device)
        self.features, self.gram = points.new_empty(self.n, m), torch.zeros_like(self.factor)
        for number, (rows, tile) in enumerate(
            zip(latents[: self.n].split(side), self.features.split(side), strict=True)
        ):
            tick(number * side / self.n)
            torch.mm(kernel(rows, points), whiten, out=tile)
            self.gram += tile.T @ tile
        values = as_values(self.targets, self.classes)
        self.moments, self.energy = (self.features.T @ values).double(), float(values.square().sum())

    def gaussian(self) -> tuple[Tensor, float]:
        """The means at the points (m, c) under a Gaussian likelihood, and the ELBO per row.

        With the points fixed, the best variational distribution and the kernel's scale have closed forms.
        """
        fits, outputs = [], self.moments.shape[1]
        for share in NOISES if len(self.factor) <= MANY_POINTS else (USUAL_NOISE,):
            noise = share * self.variance
            inner = self._inner(noise)
            weights = torch.cholesky_solve(self.moments, inner) / noise
            scale = max(self.energy - float((self.moments * weights).sum()), 1e-9) / (self.n * outputs)
            misfit = self.n * math.log(2 * math.pi * math.e * scale) + 2 * float(inner.diagonal().log().sum())
            unexplained = (self.n * self.variance - float(self.gram.trace())) / noise
            fits.append((misfit, misfit + unexplained, weights))
        # The ELBO counts what the points leave unexplained as noise, so the evidence picks sharper means.
        weights = min(fits, key=lambda fit: fit[0])[2]
        return (self.factor @ weights).float(), -outputs * min(fit[1] for fit in fits) / (2 * self.n)

    def softmax(self, tick: Tick) -> Tensor:
        """The logits at the points (m, classes) under a softmax likelihood: the means of Laplace's approximation."""
        precision = self.variance / LOGIT_VARIANCE
        # Steps are taken where the curvature is near 1, so that a few dozen converge.
        inner = self._inner(10 * precision)
        scale = torch.linalg.solve_triangular(inner, torch.eye(len(inner), device=inner.device).double(), upper=False)
        scale = (scale * (self.n / (10 * precision)) ** 0.5).float()

        def loss(steps: Tensor) -> Tensor:
            weights = steps @ scale
            fit = cross_entropy((weights @ self.features.T)[None], self.targets[None])
            return fit + precision / (2 * self.n) * weights.square().sum()

        least_squares = (self.moments - self.moments.mean(1, keepdim=True)).T.float() @ scale.T / self.n
        bound = scale.new_tensor(100.0)
        best, _ = lbfgs(loss, 8 * least_squares, -bound, bound, SOFTMAX_STEPS, 0.005, tick)
        return (self.factor @ (best @ scale).T.double()).float()

    def _inner(self, noise: float) -> Tensor:
        """The factor of I + gram / noise."""
        inner = self.gram / noise
        inner.diagonal().add_(1)
        return cholesky(inner, 1e-12)
