"""The paper's downstream learner: a network with one wide hidden layer."""

from typing import Self

import numpy as np
import torch
from torch import Tensor

from decoct.learners.learner import Learner, Setting, Workload
from decoct.learners.stand_in import PointsAndBatch
from decoct.numerics.kernels.ntk import NTK

TANGENT_PENALTY = 0.01  # of the rows' energy
NARROW_WIDTH, NARROW_STEPS = 100, 16
NARROW_REACH = 0.2  # how far a weight can move: 200 steps at Adam's usual rate
DAMPING = 0.1  # of the mean squared gradient, which keeps so few steps from overshooting
NETWORK_BATCH = 256  # a larger set is trained on in batches
SMALL_MOMENTUM = 0.92  # for the small network that scores. With more, a batch with an outlier can throw it off.
TARGET_SIZE = 0.1  # small targets keep the network near its tangent kernel, for which the points were fitted


@torch.no_grad()
def wide_network(
    points: Tensor,
    targets: Tensor,
    test: Tensor,
    *,
    width: int = 2048,
    steps: int = 400,
    momentum: float = 0.97,
    seed: int = 0,
) -> Tensor:
    """Trains on points (m, p) and targets (m, c) by squared error, and returns the outputs (n, c) for `test`."""
    device, generator = points.device, torch.Generator(points.device).manual_seed(seed)
    bias = points.square().mean().sqrt().clamp(min=1e-12)
    length = bias * (points.shape[1] + 1) ** 0.5
    points, test = (torch.cat([rows, bias.expand(len(rows), 1)], 1) / length for rows in (points, test))
    mean = targets.mean(0)
    size = (targets - mean).square().mean().sqrt().clamp(min=1e-12) / TARGET_SIZE
    targets = (targets - mean) / size

    # Each unit has a twin with the opposite output weights, so the network starts as the zero function.
    inward = torch.randn(points.shape[1], width // 2, generator=generator, device=device).repeat(1, 2)
    outward = torch.randn(width // 2, targets.shape[1], generator=generator, device=device)
    outward, gain = torch.cat([outward, -outward]), (2 / width) ** 0.5
    inward_speed, outward_speed = torch.zeros_like(inward), torch.zeros_like(outward)
    order = torch.randperm(len(points), generator=generator, device=device)
    first = torch.arange(min(NETWORK_BATCH, len(points)), device=device)
    for step in range(steps):
        batch = order[(first + step * NETWORK_BATCH) % len(points)]
        rows = points[batch]
        hidden = (rows @ inward).relu_()
        errors = torch.addmm(targets[batch], hidden, outward, beta=-1, alpha=gain) * (gain / len(batch))
        outward_speed.addmm_(hidden.T, errors, beta=momentum)
        inward_speed.addmm_(rows.T, (errors @ outward.T).mul_(hidden.sign_()), beta=momentum)
        rate = min(1.0, 3 * (1 - step / steps))  # the decay takes out the batches' noise
        inward.sub_(inward_speed, alpha=rate)
        outward.sub_(outward_speed, alpha=rate)
    return torch.cat([(rows @ inward).relu_() @ outward for rows in test.split(1024)]) * (gain * size) + mean


class WideNetwork:
    """A small `wide_network` on hard labels, in scikit-learn's style."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        self._x, self._values = x, y if y.ndim == 2 else y[:, None] == np.unique(y)
        return self

    def predict(self, test: np.ndarray) -> np.ndarray:
        tensors = (
            torch.as_tensor(each, dtype=torch.float32, device=self._setting.device)
            for each in (self._x, self._values, test)
        )
        return (
            wide_network(*tensors, width=256, steps=200, momentum=SMALL_MOMENTUM, seed=self._setting.seed).cpu().numpy()
        )

    decision_function = predict


def _network_seconds(work: Workload) -> float:
    return 0.03 + min(work.rows, NETWORK_BATCH) * (work.width + 1.5 * work.outputs) / 3e5


def tangent_fit(given: PointsAndBatch) -> Tensor:
    """The task's own fit under the tangent kernel, which is what a wide network trained on the labels learns."""
    points, kernel = given.points, NTK((given.energy / given.points.shape[1]) ** 0.5)
    return kernel(given.batch, points) @ given.task.fit(
        kernel(points, points), given.values, TANGENT_PENALTY * given.energy
    )


def trained_fit(given: PointsAndBatch) -> Tensor:
    """A narrow network, trained from a new random start by a few long steps like Adam's.

    It is sensitive to that start, as a wide one is not, so the points learn to overcome it.
    """
    rows, batch = (torch.cat([each, torch.ones_like(each[:, :1])], 1) for each in (given.points, given.batch))
    shapes = (rows.shape[1], NARROW_WIDTH), (NARROW_WIDTH, given.values.shape[1])
    weights = [
        rows.new_empty(each).uniform_(-1, 1, generator=given.generator) * (6 / sum(each)) ** 0.5 for each in shapes
    ]
    squares = [torch.zeros_like(each) for each in weights]
    for step in range(NARROW_STEPS):
        hidden = (rows @ weights[0]).relu()
        errors = given.task.answers(hidden @ weights[1]) - given.values
        for at, slope in enumerate((rows.T @ (errors @ weights[1].T * (hidden > 0)), hidden.T @ errors)):
            squares[at] = squares[at].lerp(slope.square(), 1 / (step + 1))
            damped = squares[at] + (DAMPING * squares[at].detach().mean() + 1e-12)
            weights[at] = torch.addcmul(weights[at], slope, damped.rsqrt(), value=-NARROW_REACH / NARROW_STEPS)
    return given.task.from_outputs((batch @ weights[0]).relu() @ weights[1])


NETWORK = Learner(
    WideNetwork, _network_seconds, {"classification": 128}, gives_chances=False, stand_ins=[tangent_fit, trained_fit]
)
