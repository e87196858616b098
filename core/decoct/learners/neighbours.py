"""Nearest neighbours."""

from typing import Any

from torch import Tensor

from decoct.learners.stand_in import TINY, PointsAndBatch
from decoct.tasks.task import Task

NEIGHBOURS = 5
SHARPNESS = 24.0  # a softer vote misleads a learner that takes one neighbour


def neighbours_model(task: Task, rows: int, seed: int) -> Any:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    return KNeighborsRegressor(min(NEIGHBOURS, rows)) if task.classes is None else KNeighborsClassifier(1)


def soft_votes(given: PointsAndBatch, squared: Tensor, sharpness: float) -> Tensor:
    """The points' values, weighted towards each row's nearest. `sharpness` is per typical nearest squared distance."""
    typical = squared.detach().amin(1).mean().clamp(min=TINY * given.energy)
    return given.task.from_votes((squared * (-sharpness / typical)).softmax(1) @ given.values)


def nearest_neighbour(given: PointsAndBatch) -> Tensor:
    return soft_votes(given, given.squared, SHARPNESS)


def five_neighbours(given: PointsAndBatch) -> Tensor:
    """The mean of the five nearest points' values. The fifth gives way softly to the sixth."""
    nearest = given.squared.topk(min(NEIGHBOURS + 1, len(given.points)), largest=False).values
    edge = nearest[:, -2:].mean(1, keepdim=True)
    within = ((edge - given.squared) * (SHARPNESS / edge.detach().clamp(min=TINY * given.energy))).sigmoid()
    return within @ given.values / within.sum(1, keepdim=True)
