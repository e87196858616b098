"""A support vector machine with the Gaussian kernel."""

from typing import Any

import torch
from torch import Tensor

from decoct.learners.learner import Learner, Setting, Workload
from decoct.learners.stand_in import TINY, PointsAndBatch
from decoct.numerics.distances import squared_distances
from decoct.numerics.kernels.radial import LOG2_E

SVM_PENALTY = 0.5  # like C = 1
MOST_CLASSES = 32  # the cost grows with the pairs
DUAL_STEPS = 20
INTERCEPT = 0.3  # added to the centred kernel in place of a free intercept; more slows the duals
MARGIN_SHARPNESS = 10.0  # of the soft minimum over a class's margins


def svm_model(setting: Setting) -> Any:
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.svm import SVC, SVR

    return MultiOutputRegressor(SVR()) if setting.task.classes is None else SVC()


def _svm_seconds(work: Workload) -> float:
    return work.rows * (work.rows + work.tests) * (work.width + 60) / 5e9


def gaussian_fit(given: PointsAndBatch) -> Tensor:
    """The task's own fit, under the kernel that scikit-learn's SVM would choose.

    For classes its coefficients are bounded and signed like an SVM's. Points fitted to least squares mislead one.
    """
    own, cross = (each + 1 for each in _kernel_matrices(given))  # the added 1 is the intercept's feature
    return cross @ given.task.fit(own, given.values, SVM_PENALTY)


def pairwise_fit(given: PointsAndBatch) -> Tensor:
    """The SVM itself, with a hinge loss for each pair of classes. A class scores about its worst margin.

    The duals (m, c), of each point against each other class, are found by accelerated projected gradients.
    """
    values, classes = given.values, given.values.shape[1]
    if given.task.classes is None or classes > MOST_CLASSES:
        return gaussian_fit(given)
    own, cross = _kernel_matrices(given)
    own, cross = (each + (INTERCEPT - own.mean()) for each in (own, cross))
    same = own * (values @ values.T)
    rate, duals = 0.5 / same.detach().abs().sum(1).max(), torch.zeros_like(values)
    ahead = duals
    for step in range(DUAL_STEPS):
        margins = same @ ahead - (own * (values @ ahead.T)) @ values
        new = (ahead + rate * (1 - margins)).clamp(0, 1) * (1 - values)
        duals, ahead = new, new.lerp(duals, -step / (step + 3))
    pulls = (cross @ (values[:, :, None] * duals[:, None]).flatten(1)).unflatten(1, (classes, classes))
    pairs = pulls - pulls.mT + 1e3 * torch.eye(classes, device=values.device)  # no class competes with itself
    return (pairs * -MARGIN_SHARPNESS).logsumexp(2) / (-2 * MARGIN_SHARPNESS)


def _kernel_matrices(given: PointsAndBatch) -> tuple[Tensor, Tensor]:
    """Among the points, and from the batch to them."""
    points = given.points
    sharpness = -LOG2_E / (points.shape[1] * points.var(correction=0) + TINY * given.energy)
    return (squared_distances(points, points) * sharpness).exp2(), (given.squared * sharpness).exp2()


SVM = Learner(
    svm_model,
    _svm_seconds,
    {"classification": MOST_CLASSES, "regression": 1, "multilabel": 8},
    gives_chances=False,
    stand_ins=[pairwise_fit],
    one_label_at_a_time=True,
)
