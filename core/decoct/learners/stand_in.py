"""What a learner is: the real one, which scores a set, and a stand-in through which points are fitted for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from torch import Generator, Tensor

from decoct.numerics.distances import squared_distances
from decoct.numerics.kernels.ntk import NTK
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
    def tangents(self) -> tuple[Tensor, Tensor]:
        """The NTK from the points (m, m), and from the batch (b, m), to the points."""
        kernel = NTK((self.energy / self.points.shape[1]) ** 0.5)
        return kernel(self.points, self.points), kernel(self.batch, self.points)

    @cached_property
    def squared(self) -> Tensor:
        """Squared distances from the batch to the points: (b, m)."""
        return squared_distances(self.batch, self.points)


StandIn = Callable[[PointsAndBatch], Tensor]
"""Cheap and differentiable. Gives scores (b, c), on the scale of the values that it was taught."""

Estimator = Callable[[Task, int, int], Any]
"""For a task, a number of rows and a seed, an unfitted scikit-learn estimator; or None where it would be too slow."""

MOST_CLASSES = 100  # an SVM trains on every pair of classes, and a forest keeps a count per class in every node
TINY = 1e-3  # a distance or a loss below this share of the usual counts as none, so nothing divides by it
