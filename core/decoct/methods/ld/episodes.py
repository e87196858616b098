"""What one step of LD looks at: a batch of rows, and of a large set only some strata and some points."""

import torch
from torch import Tensor

from decoct.methods.contract import Problem

EPISODE_POINTS = 256  # of a set more than twice as large, since a step's cost grows with the cube of this
POINTS_PER_STRATUM = 8  # with fewer than this left for each, an episode drops strata instead
RAREST = 0.3  # a class is drawn at least this share as often as if all were equal, or its points would give it up


class Episodes:
    def __init__(self, problem: Problem, point_targets: Tensor, batch: int, points: int = EPISODE_POINTS) -> None:
        self._most = problem.scaled(points, 0.5)
        self._problem, self._batch, self._strata = problem, batch, problem.task.strata(point_targets)
        members = problem.members
        self._by_stratum, self._sizes = torch.cat(members), self._strata.new_tensor([len(each) for each in members])
        self._starts = self._sizes.cumsum(0) - self._sizes
        self._shares = (self._sizes / len(problem.rows)).clamp(min=RAREST / len(members))

    def draw(self) -> tuple[Tensor | slice, Tensor, Tensor | slice]:
        """Which points, which rows, and which columns of their values."""
        m, shares, most = self._problem.m, self._shares, self._most
        if m <= 2 * most:
            return slice(None), self._rows(shares), slice(None)
        order = self._random(len(shares)).argsort()
        ranks, kept = order.argsort(), max(most * len(shares) // m, most // POINTS_PER_STRATUM)
        points = (ranks[self._strata] // kept + self._random(m)).topk(most, largest=False).indices
        present = torch.zeros_like(shares).index_fill_(0, self._strata[points], 1) * (ranks < kept)
        return points, self._rows(shares * present), self._problem.task.columns(order[:kept])

    def _rows(self, shares: Tensor) -> Tensor:
        strata = torch.multinomial(shares, self._batch, replacement=True, generator=self._problem.generator)
        sizes = self._sizes[strata]
        return self._by_stratum[self._starts[strata] + (self._random(self._batch) * sizes).long() % sizes]

    def _random(self, count: int) -> Tensor:
        return torch.rand(count, generator=self._problem.generator, device=self._sizes.device)
