"""LD's points while they are optimised: free in the latent space, or tied to valid rows of a table."""

import torch
from torch import Tensor

from decoct.encoders.layers import run
from decoct.methods.problem import Problem
from decoct.methods.validity import Snap, ValidRows

RATE = 0.1  # Adam's peak step, in standard deviations of each latent column


class FreePoints:
    """Latent points that may lie anywhere within the range of the data."""

    def __init__(self, problem: Problem, start: Tensor) -> None:
        self.variables, self.rate = start.clone(), RATE * problem.latents[:4096].std(0, correction=0)
        self._problem = problem
        self._low, self._high = problem.latents.amin(0), problem.latents.amax(0)

    def latents(self, done: float) -> Tensor:
        return self.variables

    def final(self) -> tuple[Tensor, Tensor | None]:
        """The latents, and the rows where the points are tied to some."""
        if not self._problem.keeps_columns:
            return self.variables, None
        # A value a hair above a column's usual 0 means nothing to other learners, but a tree splits on it.
        seen = self._problem.latents[:4096].T.sort().values
        places = torch.searchsorted(((seen[:, 1:] + seen[:, :-1]) / 2).contiguous(), self.variables.T.contiguous())
        return seen.gather(1, places).T.contiguous(), None

    def constrain(self) -> None:
        self.variables.clamp_(self._low, self._high)


class RowPoints:
    """The latents of valid rows, so that what is optimised is exactly what is downloaded."""

    def __init__(self, problem: Problem, snap: Snap, start: Tensor) -> None:
        self._encoder = problem.codec.encoder
        self.valid = ValidRows(snap, run(problem.codec.decoder, start), problem.rows, problem.generator)
        self.variables, self.rate = self.valid.free, self.valid.rate

    def latents(self, done: float) -> Tensor:
        return self._encoder(self.valid.at(done))

    def final(self) -> tuple[Tensor, Tensor | None]:
        rows = self.valid.at(1.0)
        return run(self._encoder, rows), rows

    def constrain(self) -> None:
        self.valid.constrain()


Movable = FreePoints | RowPoints


def movable(problem: Problem, start: Tensor) -> Movable:
    return FreePoints(problem, start) if problem.snap is None else RowPoints(problem, problem.snap, start)
