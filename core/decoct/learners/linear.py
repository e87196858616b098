"""Logistic or ridge regression."""

from typing import Any

import torch
from torch import Tensor

from decoct.learners.stand_in import PointsAndBatch
from decoct.tasks.task import Task


def linear_model(task: Task, rows: int, seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge

    return Ridge() if task.classes is None else LogisticRegression()


def linear_fit(given: PointsAndBatch) -> Tensor:
    """The same fit, with an intercept, at the default penalty of 1."""
    centre = given.points.mean(0)
    points = given.points - centre
    coefficients = given.task.fit(points @ points.T + given.energy, given.values, 1)  # the constant is the intercept's
    weights = points.T @ coefficients
    return torch.addmm(given.energy * coefficients.sum(0) - centre @ weights, given.batch, weights)
