"""LD's points while they are optimised: free in the latent space, or tied to valid rows of a table."""

from torch import Tensor

from decoct.encoders.layers import run, spread
from decoct.methods.problem import Problem
from decoct.methods.validity import Snap, ValidRows

RATE = 0.1  # Adam's peak step, times the latents' spread
TABLE_RATE = 0.1  # in standard deviations of a column; a category can change within ten steps


class FreePoints:
    """Latent points that may lie anywhere within the range of the data."""

    def __init__(self, problem: Problem, start: Tensor) -> None:
        self.variables, self.rate = start.clone(), RATE * float(spread(problem.latents[:4096]))
        self._low, self._high = problem.latents.amin(0), problem.latents.amax(0)

    def latents(self, done: float) -> Tensor:
        return self.variables

    def rows(self) -> Tensor | None:
        return None

    def constrain(self) -> None:
        self.variables.clamp_(self._low, self._high)


class RowPoints:
    """The latents of valid rows, so that what is optimised is exactly what is downloaded."""

    def __init__(self, problem: Problem, snap: Snap, start: Tensor) -> None:
        self._encoder = problem.codec.encoder
        self.valid = ValidRows(snap, run(problem.codec.decoder, start), problem.generator)
        self.variables = self.valid.free
        self.rate = TABLE_RATE * min(1.0, 3 * float(spread(problem.rows[:4096])))

    def latents(self, done: float) -> Tensor:
        return self._encoder(self.valid.at(done))

    def rows(self) -> Tensor | None:
        return self.valid.at(1.0)

    def constrain(self) -> None:
        self.valid.constrain()


Movable = FreePoints | RowPoints


def movable(problem: Problem, start: Tensor) -> Movable:
    return FreePoints(problem, start) if problem.snap is None else RowPoints(problem, problem.snap, start)
