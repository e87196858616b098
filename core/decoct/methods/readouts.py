"""Cheap, differentiable stand-ins for the learners that users train on a distilled set.

Each takes a `Lesson` and answers for its rows: (b, c) scores, on the scale of the values it was taught.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Generator, Tensor

from decoct.kernels.ntk import NTK
from decoct.kernels.radial import LOG2_E

GP_RIDGE = 0.1  # times the squared length of a row: about where gradient descent on a wide network stops
NETWORK_RIDGE = 5.0  # damps the steps towards the network's largest margin
SVM_RIDGE = 2.0  # with so few points most are at the bound C = 1, which acts like a large ridge
SVM_POINTS = 10  # with more points per class fewer are at the bound, and the ridge falls
VOTE_FLOOR = 0.01  # a row far inside another class is given up, rather than bending the points to it
NEWTON_STEPS = 5  # of the logistic fits; their answers barely move after that
CURVATURE = 0.2  # a bound on the softmax loss's second derivative, in place of the Hessian
NEIGHBOUR_SHARPNESS = 24.0  # the learner takes one neighbour, and a softer vote misleads it
RESPONSE_SHARPNESS = 6.0  # responses gain from averaging a few neighbours
SPLITS = 192  # about this many thresholds in all, where the columns allow
SPLIT_SOFTNESS = 0.25  # of a column's standard deviation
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
    generator: Generator

    @cached_property
    def tangents(self) -> tuple[Tensor, Tensor]:
        """The NTK from the points (m, m), and from the rows (b, m), to the points."""
        return self.kernel(self.points, self.points), self.kernel(self.rows, self.points)

    @cached_property
    def squared(self) -> Tensor:
        """Squared distances from the rows to the points: (b, m)."""
        return differentiable_distances(self.rows, self.points)

    @cached_property
    def gaussians(self) -> tuple[Tensor, Tensor]:
        """A default SVM's kernel from the points (m, m), and from the rows (b, m), to the points."""
        points = self.points
        sharpness = -LOG2_E / (points.var(correction=0) * points.shape[1] + 1e-6 * self.energy)
        return (differentiable_distances(points, points) * sharpness).exp2(), (self.squared * sharpness).exp2()

    @cached_property
    def splits(self) -> tuple[Tensor, Tensor]:
        """Which side of a few random thresholds in each column the points (m, s) and the rows (b, s) lie on, softly."""
        thresholds = self.rows[: min(max(SPLITS // self.rows.shape[1], 2), 6)]
        least = 0.1 * (self.energy / self.rows.shape[1]) ** 0.5  # or a rare category's split would be a cliff
        softness = (SPLIT_SOFTNESS * self.rows.std(0)).clamp(min=least)
        points, rows = (((each[:, None] - thresholds) / softness).sigmoid() for each in (self.points, self.rows))
        return points.flatten(1), rows.flatten(1)


def differentiable_distances(a: Tensor, b: Tensor) -> Tensor:
    """Squared distances in the form with the cheapest backward pass. Rounding may leave them just below zero."""
    return torch.addmm(a.square().sum(1, keepdim=True) + b.square().sum(1), a, b.T, alpha=-2)


def soft_votes(squared: Tensor, lesson: Lesson, sharpness: float) -> Tensor:
    """The points' values, weighted towards each row's nearest. `sharpness` is per typical nearest squared distance."""
    typical = squared.detach().amin(1).mean().clamp(min=1e-3 * lesson.energy)
    return (squared * (-sharpness / typical)).softmax(1) @ lesson.values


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
    """Gaussian-kernel ridge regression."""
    (own, cross), mean = lesson.gaussians, lesson.values.mean(0)
    penalty = SVM_RIDGE * (min(1, SVM_POINTS * len(mean) / len(own)) ** 1.5 if lesson.classified else 1)
    return torch.addmm(mean, cross, ridge(own, lesson.values - mean, penalty))


def nearest_neighbour(lesson: Lesson) -> Tensor:
    """A soft nearest neighbour."""
    if not lesson.classified:
        return soft_votes(lesson.squared, lesson, RESPONSE_SHARPNESS)
    return (soft_votes(lesson.squared, lesson, NEIGHBOUR_SHARPNESS) + VOTE_FLOOR).log() / LOGIT_SCALE
