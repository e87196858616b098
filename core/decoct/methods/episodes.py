"""What one step of LD looks at: a batch of rows, and of a large set only some classes and some points."""

from dataclasses import dataclass

import torch
from torch import Tensor

from decoct.methods.problem import Problem

MOST_POINTS = {"low": 256, "normal": 512, "high": 768}  # a step's cost grows with the cube of this
EPISODE_POINTS = {"low": 256, "normal": 256, "high": 512}  # of a set larger than that
POINTS_PER_CLASS = 8  # with fewer than this left for each class, an episode drops classes instead
RAREST = 0.3  # a class is drawn at least this share as often as if all were equal, or its points would give it up


@dataclass(frozen=True)
class Episode:
    points: Tensor | slice  # which points
    rows: Tensor  # (b,) which rows
    columns: Tensor | slice  # which columns of the labels
    truth: Tensor  # the rows' targets; classes are positions among `columns`


class Episodes:
    def __init__(self, problem: Problem, point_targets: Tensor, batch: int) -> None:
        assert problem.targets is not None
        self._problem, self._targets, self._batch = problem, problem.targets, batch
        self._classes = point_targets if problem.classified else point_targets.new_zeros(problem.m, dtype=torch.int64)
        members = problem.members()
        self._by_class, self._sizes = torch.cat(members), self._classes.new_tensor([len(each) for each in members])
        self._starts = self._sizes.cumsum(0) - self._sizes
        self._shares = (self._sizes / len(problem.rows)).clamp(min=RAREST / len(members))

    def draw(self) -> Episode:
        problem, shares, most = self._problem, self._shares, MOST_POINTS[self._problem.options.effort]
        if problem.m <= most:
            rows = self._rows(shares)
            return Episode(slice(None), rows, slice(None), self._targets[rows])
        most = EPISODE_POINTS[problem.options.effort]
        order = self._random(len(shares)).argsort()
        ranks, kept = order.argsort(), max(most * len(shares) // problem.m, most // POINTS_PER_CLASS)
        points = (ranks[self._classes] // kept + self._random(problem.m)).topk(most, largest=False).indices
        present = torch.zeros_like(shares).index_fill_(0, self._classes[points], 1) * (ranks < kept)
        rows = self._rows(shares * present)
        if not problem.classified:
            return Episode(points, rows, slice(None), self._targets[rows])
        return Episode(points, rows, order[:kept], ranks[self._targets[rows]])

    def _rows(self, shares: Tensor) -> Tensor:
        classes = torch.multinomial(shares, self._batch, replacement=True, generator=self._problem.generator)
        sizes = self._sizes[classes]
        return self._by_class[self._starts[classes] + (self._random(self._batch) * sizes).long() % sizes]

    def _random(self, count: int) -> Tensor:
        return torch.rand(count, generator=self._problem.generator, device=self._sizes.device)
