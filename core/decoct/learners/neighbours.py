"""Nearest neighbours."""

from typing import Any

from torch import Tensor

from decoct.learners.learner import Learner, Setting, Workload
from decoct.learners.stand_in import TINY, PointsAndBatch

NEIGHBOURS = 5
SHARPNESS = 24.0  # a softer vote misleads a learner that takes one neighbour


def neighbours_model(setting: Setting) -> Any:
    """Five neighbours, or one where a class has too few points for five to agree."""
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    if setting.task.classes is None:
        return KNeighborsRegressor(min(NEIGHBOURS, setting.m), algorithm="brute")
    return KNeighborsClassifier(
        NEIGHBOURS if setting.m > 2 * NEIGHBOURS * setting.task.outputs else 1, algorithm="brute"
    )


def _neighbours_seconds(work: Workload) -> float:
    return work.rows * work.tests * (work.width + 30) / 3e10


def nearest_neighbour(given: PointsAndBatch) -> Tensor:
    """The points' values, weighted towards each row's nearest."""
    typical = given.squared.detach().amin(1).mean().clamp(min=TINY * given.energy)
    return given.task.from_votes((given.squared * (-SHARPNESS / typical)).softmax(1) @ given.values)


def five_neighbours(given: PointsAndBatch) -> Tensor:
    """The mean of the five nearest points' values. The fifth gives way softly to the sixth."""
    nearest = given.squared.topk(min(NEIGHBOURS + 1, len(given.points)), largest=False).values
    edge = nearest[:, -2:].mean(1, keepdim=True)
    within = ((edge - given.squared) * (SHARPNESS / edge.detach().clamp(min=TINY * given.energy))).sigmoid()
    return within @ given.values / within.sum(1, keepdim=True)


NEAREST = Learner(neighbours_model, _neighbours_seconds, stand_ins=[nearest_neighbour, five_neighbours])
