"""Cheap, differentiable stand-ins for the learners that users train on a distilled set.

Each takes a `Lesson` and answers for its rows: (b, c) scores, on the scale of the values it was taught.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from decoct.kernels.ntk import NTK
from decoct.kernels.radial import LOG2_E

GP_RIDGE = 0.1  # times the squared length of a row: about where gradient descent on a wide network stops
NETWORK_RIDGE = 5.0  # damps the steps towards the network's largest margin
SVM_RIDGE = 2.0  # with so few points most are at the bound C = 1, which acts like a large ridge
NEWTON_STEPS = 5  # of the logistic fits; their answers barely move after that
CURVATURE = 0.2  # a bound on the softmax loss's second derivative, in place of the Hessian
NEIGHBOUR_SHARPNESS = 6.0  # over the typical squared distance to the nearest point
LOGIT_SCALE = 8.0  # logits are about this many times larger than least-squares scores


@dataclass(frozen=True)
class Lesson:
    """Points to learn from, and rows to answer for."""

    points: Tensor  # (m, p)
    values: Tensor  # (m, c): one-hot classes, or responses
    free_values: Tensor  # (m, c): what the GP's soft labels would be, learnt beside the points
    rows: Tensor  # (b, p)
    classified: bool
    kernel: NTK
    energy: float  # the mean squared length of a row

    @cached_property
    def tangents(self) -> tuple[Tensor, Tensor]:
        """The NTK from the points (m, m), and from the rows (b, m), to the points."""
        return self.kernel(self.points, self.points), self.kernel(self.rows, self.points)

    @cached_property
    def squared(self) -> Tensor:
        """Squared distances from the rows to the points: (b, m)."""
        norms = self.points.square().sum(1) + self.rows.square().sum(1, keepdim=True)
        return torch.addmm(norms, self.rows, self.points.T, alpha=-2)


def ridge(gram: Tensor, values: Tensor, penalty: float) -> Tensor:
    """Kernel ridge coefficients (m, c)."""
    return torch.linalg.solve_ex(_shifted(gram, penalty), values).result


def _shifted(gram: Tensor, penalty: float) -> Tensor:
    return gram.add(torch.eye(len(gram), device=gram.device), alpha=penalty)


def _logistic(gram: Tensor, values: Tensor, damping: float, penalty: float) -> Tensor:
    """Kernel logistic regression's coefficients (m, c), after a few Newton steps with a fixed curvature."""
    inverse = torch.linalg.inv_ex(_shifted(CURVATURE * gram, damping)).inverse
    coefficients = inverse @ (values - 1 / values.shape[1])
    for _ in range(NEWTON_STEPS):
        errors = (values - (gram @ coefficients).softmax(1)).sub(coefficients, alpha=penalty)
        coefficients = torch.addmm(coefficients, inverse, errors)
    return coefficients / LOGIT_SCALE


def gaussian_process(lesson: Lesson) -> Tensor:
    """The NTK's posterior mean from soft labels: `predict`, and a wide network trained on them."""
    own, cross = lesson.tangents
    return cross @ ridge(own, lesson.free_values, GP_RIDGE * lesson.energy)


def network(lesson: Lesson) -> Tensor:
    """A wide network trained on the hard labels, with the cross-entropy or the squared error."""
    own, cross = lesson.tangents
    if lesson.classified:
        return cross @ _logistic(own, lesson.values, CURVATURE * NETWORK_RIDGE * lesson.energy, 0)
    return cross @ ridge(own, lesson.values, GP_RIDGE * lesson.energy)


def linear(lesson: Lesson) -> Tensor:
    """Logistic or ridge regression with an intercept, at the default penalty of 1."""
    centre = lesson.points.mean(0)
    points = lesson.points - centre
    gram = points @ points.T + lesson.energy  # the constant is the intercept's feature
    coefficients = _logistic(gram, lesson.values, 1, 1) if lesson.classified else ridge(gram, lesson.values, 1)
    weights = points.T @ coefficients
    return torch.addmm(lesson.energy * coefficients.sum(0) - centre @ weights, lesson.rows, weights)


def support_vectors(lesson: Lesson) -> Tensor:
    """Gaussian-kernel ridge regression, at the width of a default SVM."""
    points, mean = lesson.points, lesson.values.mean(0)
    sharpness = -LOG2_E / (points.var(correction=0) * points.shape[1] + 1e-6 * lesson.energy)
    norms = points.square().sum(1)
    own = (torch.addmm(norms + norms[:, None], points, points.T, alpha=-2) * sharpness).exp2()
    return torch.addmm(mean, (lesson.squared * sharpness).exp2(), ridge(own, lesson.values - mean, SVM_RIDGE))


def nearest_neighbour(lesson: Lesson) -> Tensor:
    """A soft nearest neighbour."""
    typical = lesson.squared.detach().amin(1).mean().clamp(min=1e-4 * lesson.energy)
    votes = (lesson.squared * (-NEIGHBOUR_SHARPNESS / typical)).softmax(1) @ lesson.values
    return (votes + 1e-4).log() / LOGIT_SCALE if lesson.classified else votes
