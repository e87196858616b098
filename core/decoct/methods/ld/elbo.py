"""The paper's Algorithm 1: the inducing points of a sparse variational GP under the NTK, learnt on the ELBO."""

from typing import Any

import gpytorch
import torch
from gpytorch.variational import MeanFieldVariationalDistribution, VariationalStrategy
from torch import Tensor

from decoct.methods.ld.posterior import SparsePosterior
from decoct.methods.moving import MovingPoints
from decoct.methods.spaces import Space
from decoct.numerics.kernels.ntk import NTK
from decoct.numerics.solve import cholesky
from decoct.progress import Tick, part

ELBO_STEPS = 200
BATCH_NUMBERS = 2**22  # outputs x points x batch, which gpytorch holds for the predictive variances
JITTER = 1e-3  # the prior variance is near 1, and float32 leaves the NTK's diagonal wrong by up to 1e-4


class TangentKernel(gpytorch.kernels.Kernel):  # type: ignore[misc]
    """`NTK` for gpytorch, divided by `variance`."""

    def __init__(self, kernel: NTK, variance: float) -> None:
        super().__init__()
        self.kernel, self.variance = kernel, variance

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        return (self.kernel.diagonal(x1) if diag else self.kernel(x1, x2)) / self.variance


class SparseGP(gpytorch.models.ApproximateGP):  # type: ignore[misc]
    """Independent zero-mean outputs that share one kernel and one set of inducing points."""

    def __init__(self, kernel: TangentKernel, points: Tensor, outputs: int) -> None:
        distribution = MeanFieldVariationalDistribution(len(points), batch_shape=torch.Size([outputs]))
        # The points are learnt too, but from outside, where they can be held to valid rows.
        super().__init__(VariationalStrategy(self, points, distribution, False, jitter_val=JITTER))
        self.covariance = gpytorch.kernels.ScaleKernel(kernel)

    def forward(self, rows: Tensor) -> Any:
        return gpytorch.distributions.MultivariateNormal(rows.new_zeros(len(rows)), self.covariance(rows))


def maximise_elbo(space: Space, moving: MovingPoints, tick: Tick) -> list[float]:
    """Returns the curve of the negative ELBO per row."""
    problem, latents, start = space.problem, space.problem.latents, space.to_latents(moving.at(0.0))
    posterior = SparsePosterior(latents, problem.targets, problem.task, start, part(tick, 0, 0.1))
    means = posterior.gaussian()[0]
    batch = min(max(BATCH_NUMBERS // means.numel(), 32), 512, len(latents))

    with torch.device(latents.device):
        tangent = TangentKernel(posterior.kernel, posterior.variance)
        model, likelihood = SparseGP(tangent, start, means.shape[1]), gpytorch.likelihoods.GaussianLikelihood()
        likelihood.noise, model.covariance.outputscale = 0.1, 1.0
        strategy, elbo = model.variational_strategy, gpytorch.mlls.VariationalELBO(likelihood, model, len(latents))
        # q(u) starts at its best mean for the starting points, so that every step goes to the points.
        whitened = torch.linalg.solve_triangular(
            cholesky(tangent.forward(start, start), JITTER), means.double(), upper=False
        )
        belief = strategy._variational_distribution
        belief.initialize(
            variational_mean=whitened.T.float(), _variational_stddev=min(1.0, (problem.m / len(latents)) ** 0.5)
        )
        strategy.variational_params_initialized.fill_(1)

        def loss(done: Tensor) -> Tensor:
            rows = torch.randint(len(latents), (batch,), generator=problem.generator)
            strategy.inducing_points = space.to_latents(moving.at(done))
            return -elbo(model(latents[rows]), problem.task.values(problem.targets[rows]).T).sum()

        others = [*belief.parameters(), *model.covariance.parameters(), *likelihood.parameters()]
        return moving.descend(loss, problem.scaled(ELBO_STEPS), part(tick, 0.1, 1), others)
