"""Logistic or ridge regression."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from decoct.learners.learner import Learner, Setting, Workload
from decoct.learners.stand_in import PointsAndBatch


def linear_model(setting: Setting) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge

    return Ridge() if setting.task.classes is None else LogisticRegression()


def _linear_seconds(work: Workload) -> float:
    return work.rows * (work.width * (work.outputs + 5) / 2e8 + work.outputs / 2e6)


def linear_fit(given: PointsAndBatch, *, settled: bool = False) -> Tensor:
    """The same fit, with an intercept, at the default penalty of 1."""
    centre = given.points.mean(0)
    points = given.points - centre
    gram = points @ points.T + given.energy  # the constant is the intercept's
    coefficients = given.task.fit(gram, given.values, 1, settled=settled)
    weights = points.T @ coefficients
    return torch.addmm(given.energy * coefficients.sum(0) - centre @ weights, given.batch, weights)


LINEAR = Learner(
    linear_model,
    _linear_seconds,
    {"classification": 128, "multilabel": 64},
    stand_ins=[partial(linear_fit, settled=True)],
    one_label_at_a_time=True,
)
