"""The paper's downstream learner: a network with one wide hidden layer."""

from typing import Self

import numpy as np
import torch
from torch import Tensor

from decoct.learners.learner import Learner, Setting, Workload

NETWORK_BATCH = 256  # a larger set is trained on in batches
NETWORK_MOMENTUM = 0.97
TARGET_SIZE = 0.1  # small targets keep the network near its tangent kernel, for which the points were fitted


@torch.no_grad()
def wide_network(
    points: Tensor,
    targets: Tensor,
    test: Tensor,
    *,
    width: int = 2048,
    steps: int = 400,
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
        outward_speed.addmm_(hidden.T, errors, beta=NETWORK_MOMENTUM)
        inward_speed.addmm_(rows.T, (errors @ outward.T).mul_(hidden.sign_()), beta=NETWORK_MOMENTUM)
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
        return wide_network(*tensors, width=256, steps=200, seed=self._setting.seed).cpu().numpy()

    decision_function = predict


def _network_seconds(work: Workload) -> float:
    return 0.03 + min(work.rows, NETWORK_BATCH) * (work.width + 1.5 * work.outputs) / 3e5


NETWORK = Learner(WideNetwork, _network_seconds, {"classification": 128})
