"""A support vector machine with the Gaussian kernel."""

from typing import Any

from torch import Tensor

from decoct.learners.stand_in import MOST_CLASSES, TINY, PointsAndBatch
from decoct.numerics.distances import squared_distances
from decoct.numerics.kernels.radial import LOG2_E
from decoct.tasks.task import Task

SVM_PENALTY = 0.5  # like C = 1


def svm_model(task: Task, rows: int, seed: int) -> Any:
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.svm import SVC, SVR

    return MultiOutputRegressor(SVR()) if task.classes is None else SVC() if task.outputs <= MOST_CLASSES else None


def gaussian_fit(given: PointsAndBatch) -> Tensor:
    """The task's own fit, under the kernel that scikit-learn's SVM would choose.

    For classes its coefficients are bounded and signed like an SVM's. Points fitted to least squares mislead one.
    """
    points = given.points
    sharpness = -LOG2_E / (points.shape[1] * points.var(correction=0) + TINY * given.energy)
    own, cross = ((each * sharpness).exp2() + 1 for each in (squared_distances(points, points), given.squared))
    return cross @ given.task.fit(own, given.values, SVM_PENALTY)  # the added 1 is the intercept's feature
