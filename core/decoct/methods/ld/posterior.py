"""The sparse GP's posterior over the rows, given its inducing points: LD's soft labels."""

import math

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from decoct.learners.gaussian_process import LEAST_NOISE, Predictor, evenly_spaced, noises
from decoct.numerics.blocks import TILE_SIDE
from decoct.numerics.descent import lbfgs
from decoct.numerics.devices import large_empty
from decoct.numerics.kernels.ntk import scaled_ntk
from decoct.numerics.kernels.sums import kernel_matrix, kernel_sums
from decoct.numerics.solve import cholesky
from decoct.progress import Tick
from decoct.tasks.classes import LOGIT_SCALE
from decoct.tasks.task import Task

LOGIT_VARIANCE = 10.0  # the prior variance of a logit. More gives labels that a finite network cannot follow.
BASIS_POINTS = 1_024  # of a larger set, span the function. The time is better spent on more rows than on more of them.
CROSS_NUMBERS = 2**25  # rows x points that are held; beyond about 600 points, a sample of the rows
SOFTMAX_STEPS = 32  # for up to as many classes; each costs more beyond that, so there are fewer


class SparsePosterior:
    """Bayesian linear regression on the features F = k(rows, basis) L^-T, where L L^T = k(basis, basis).

    The weights have the prior N(0, I) (Titsias, 2009). The basis is the points, or evenly spaced ones of a large set.
    """

    def __init__(self, latents: Tensor, targets: Tensor, task: Task, points: Tensor, tick: Tick) -> None:
        m = min(len(points), max(BASIS_POINTS, CROSS_NUMBERS // len(latents), 2 * task.outputs))
        self._points, basis = points, evenly_spaced(points, m)
        self._basis, side, self.kernel = basis.double(), TILE_SIDE[points.device.type], scaled_ntk(latents)
        self.n = min(len(latents), max(CROSS_NUMBERS // m, 2 * len(points)))
        self.task, self.values, latents = task, task.values(targets[: self.n]), latents[: self.n]
        self.variance = float(self.kernel.diagonal(latents).mean())
        self.factor = cholesky(kernel_matrix(self.kernel, self._basis), LEAST_NOISE)
        # Whitened by the prior, the features are well enough conditioned for float32.
        upper, self.features = self.factor.T.float(), large_empty(points, self.n, m)
        self.gram = torch.zeros_like(self.factor)
        for number, (rows, tile) in enumerate(zip(latents.split(side), self.features.split(side), strict=True)):
            tick(number * side / self.n)
            tile.copy_(solve_triangular(upper, self.kernel(rows, basis), upper=True, left=False))
            for start in range(0, m, side):  # the lower half, which is then mirrored
                self.gram[start : start + side, : start + side] += (
                    tile[:, start : start + side].T @ tile[:, : start + side]
                )
        self.gram += self.gram.tril_().tril(-1).T
        self.moments = (self.features.T @ self.values).double()

    @property
    def predictor(self) -> Predictor:
        """For soft labels that are this posterior's means already."""
        return Predictor(self.kernel.bias, LEAST_NOISE, len(self._basis))

    def gaussian(self) -> tuple[Tensor, float]:
        """The means at the points (m, c) under a Gaussian likelihood, and the ELBO per row.

        At noise s the weights are (F^T F + s I)^-1 F^T y, and the kernel's best scale has a closed form too.
        """
        fits, outputs, energy = [], self.moments.shape[1], float(self.values.square().sum())
        for noise in (share * self.variance for share in noises(len(self.factor))):
            inner = self._inner(noise)
            weights = torch.cholesky_solve(self.moments, inner) / noise
            scale = max(energy - float((self.moments * weights).sum()), 1e-9) / (self.n * outputs)
            misfit = self.n * math.log(2 * math.pi * math.e * scale) + 2 * float(inner.diagonal().log().sum())
            unexplained = (self.n * self.variance - float(self.gram.trace())) / noise
            fits.append((misfit, misfit + unexplained, weights))
        # The ELBO counts what the points leave unexplained as noise, so the evidence picks sharper means.
        weights = min(fits, key=lambda fit: fit[0])[2]
        return self._at_points(weights), -outputs * min(fit[1] for fit in fits) / (2 * self.n)

    def softmax(self, tick: Tick) -> Tensor:
        """The logits at the points (m, classes) under a softmax likelihood: the means of Laplace's approximation."""
        # Steps are taken where the curvature is near 1, so that a few dozen converge.
        root = (self._inner(self.variance) * (self.variance / self.n) ** 0.5).float()

        def weights(steps: Tensor) -> Tensor:
            return solve_triangular(root, steps, upper=False, left=False)

        def loss(steps: Tensor) -> Tensor:
            now = weights(steps)
            prior = self.variance / LOGIT_VARIANCE * now.square().sum() / (2 * self.n)
            # In the solver's own layout, the gradient of this product takes eight times as long.
            return self.task.loss(self.features @ now.contiguous().T, self.values) + prior

        centred = (self.moments - self.moments.mean(1, keepdim=True)).float()
        start, bound = LOGIT_SCALE / self.n * solve_triangular(root, centred, upper=False).T, root.new_tensor(100.0)
        steps = round(SOFTMAX_STEPS * min(1, SOFTMAX_STEPS / len(start)) ** 0.5)
        return self._at_points(weights(lbfgs(loss, start, -bound, bound, steps, 0.005, tick)[0]).T.double())

    def _at_points(self, weights: Tensor) -> Tensor:
        coefficients = solve_triangular(self.factor.T, weights, upper=True)
        return kernel_sums(self.kernel, self._points.double(), self._basis, coefficients).float()

    def _inner(self, noise: float) -> Tensor:
        """The factor of I + F^T F / noise."""
        inner = self.gram / noise
        inner.diagonal().add_(1)
        return cholesky(inner, 1e-12)
