"""Stand-ins for learners, through which points are fitted for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Generator, Tensor

from decoct.numerics.distances import squared_distances
from decoct.tasks.classes import LOGIT_SCALE
from decoct.tasks.task import Task


@dataclass(frozen=True)
class PointsAndBatch:
    """Points for a stand-in to learn from, and a batch of rows for it to answer for."""

    points: Tensor  # (m, p)
    values: Tensor  # (m, c), of the points' labels
    soft_values: Tensor  # (m, c), what their soft labels would be
    batch: Tensor  # (b, p)
    task: Task
    energy: float  # the mean squared length of a row
    generator: Generator

    @cached_property
    def squared(self) -> Tensor:
        """Squared distances from the batch to the points: (b, m)."""
        return squared_distances(self.batch, self.points)


StandIn = Callable[[PointsAndBatch], Tensor]
"""Cheap and differentiable. Gives scores (b, c), on the scale of the values that it was taught."""

TINY = 1e-3  # a distance or an error below this share of the usual counts as none, so nothing divides by it


class Panel:
    """Stand-ins, each with a sharpness to be learnt beside the points, since only its answers matter."""

    def __init__(self, stand_ins: Sequence[StandIn], device: torch.device) -> None:
        self.stand_ins, self.log_sharpness = stand_ins, torch.full((len(stand_ins),), LOGIT_SCALE, device=device).log()

    def errors(self, given: PointsAndBatch, truth: Tensor) -> Tensor:
        """Each one's error on the batch, whose values are `truth`."""
        pairs = zip(self.stand_ins, self.log_sharpness.exp(), strict=True)
        return torch.stack([given.task.error(stand_in(given), truth, sharpness) for stand_in, sharpness in pairs])
