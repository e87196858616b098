"""`predict`: a GP under the NTK, conditioned on the distilled set alone."""

from dataclasses import dataclass

from torch import Tensor

from decoct.kernels.ntk import NTK
from decoct.kernels.solve import solve
from decoct.kernels.sums import kernel_sums
from decoct.methods.posterior import JITTER, MANY_POINTS, NOISES, USUAL_NOISE

TUNING_ROWS = 2_048


@dataclass(frozen=True)
class Predictor:
    """The GP's two settings. Soft labels are already its means, so they are taken as exact."""

    bias: float
    noise: float = JITTER

    def coefficients(self, points: Tensor, values: Tensor) -> Tensor:
        """(m, c), for `values` (m, c) at the points."""
        return solve(NTK(self.bias)(points.double(), points.double()), values, self.noise)

    def outputs(self, latents: Tensor, points: Tensor, coefficients: Tensor) -> Tensor:
        """The posterior means (n, c)."""
        return kernel_sums(NTK(self.bias), latents.double(), points.double(), coefficients)


def hard_label_predictor(kernel: NTK, points: Tensor, values: Tensor, latents: Tensor, truth: Tensor) -> Predictor:
    """The predictor from the points' own labels, at the noise that best predicts `truth` (n, c) at `latents`."""
    if len(points) > MANY_POINTS:
        return Predictor(kernel.bias, USUAL_NOISE)
    gram, cross = kernel(points, points), kernel(latents, points).double()
    errors = {noise: float((cross @ solve(gram, values, noise) - truth).square().sum()) for noise in NOISES}
    return Predictor(kernel.bias, min(errors, key=errors.__getitem__))
