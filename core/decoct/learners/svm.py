"""A support vector machine with the Gaussian kernel."""

from typing import Any

from torch import Tensor

from decoct.learners.learner import Learner, Setting, Workload
from decoct.learners.stand_in import TINY, PointsAndBatch
from decoct.numerics.distances import squared_distances
from decoct.numerics.kernels.radial import LOG2_E

SVM_PENALTY = 0.5  # like C = 1


def svm_model(setting: Setting) -> Any:
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.svm import SVC, SVR

    return MultiOutputRegressor(SVR()) if setting.task.classes is None else SVC()


def _svm_seconds(work: Workload) -> float:
    return work.rows * (work.rows + work.tests) * (work.width + 60) / 5e9


SVM = Learner(svm_model, _svm_seconds, {"classification": 32, "regression": 1})


def gaussian_fit(given: PointsAndBatch) -> Tensor:
    """The task's own fit, under the kernel that scikit-learn's SVM would choose.

    For classes its coefficients are bounded and signed like an SVM's. Points fitted to least squares mislead one.
    """
    points = given.points
    sharpness = -LOG2_E / (points.shape[1] * points.var(correction=0) + TINY * given.energy)
    own, cross = ((each * sharpness).exp2() + 1 for each in (squared_distances(points, points), given.squared))
    return cross @ given.task.fit(own, given.values, SVM_PENALTY)  # the added 1 is the intercept's feature
