"""Multi-label: several labels that each say yes or no. Targets and values are 1 and 0, and answers are chances."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from decoct.data.labels import first_label
from decoct.errors import InputError
from decoct.numerics.distances import median_distance
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.radial import Gaussian
from decoct.options import MetricName
from decoct.tasks.task import Metric, Task

LEAST_VARIANCE = 0.02  # a rarer label's errors in one batch are mostly noise, so they are scaled up no further


@dataclass(frozen=True)
class Flags(Task):
    """A row's stratum is that of the first of the `leaders` in which it has the rarer answer, or else the last one."""

    name, mean_form, best_form = "multilabel", "chances", "chances"
    has_quantities, takes_lessons = False, False

    shares: np.ndarray  # (labels,) of yes
    leaders: list[int]  # the rarest labels first, so that each has points of its own
    _on_devices: dict[torch.device, Tensor] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def found_in(cls, labels: np.ndarray, most_strata: int) -> tuple[Self, np.ndarray]:
        """The task, and each row's stratum."""
        shares, leaders = labels.mean(0), list[int]()
        left, strata = np.ones(len(labels), bool), np.zeros(len(labels), np.int64)
        for label in np.argsort(np.minimum(shares, 1 - shares), kind="stable").tolist():
            others = left & (labels[:, label] == (shares[label] > 0.5))
            if 0 < others.sum() < left.sum() and len(leaders) + 1 < most_strata:
                leaders.append(label)
                left, strata = others, strata + others
        return cls(shares, leaders), strata

    @property
    def outputs(self) -> int:
        return len(self.shares)

    def to_targets(self, labels: np.ndarray) -> np.ndarray:
        if labels.shape[1:] != self.shares.shape or labels.dtype != bool:
            raise InputError(
                f"Each row should have {self.outputs} yes/no labels, but the first has {first_label(labels)}."
            )
        return labels.astype(np.float32)

    def to_labels(self, targets: np.ndarray) -> np.ndarray:
        return targets > 0.5

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, "shares": self.shares.tolist(), "leaders": self.leaders}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(np.array(saved["shares"]), saved["leaders"])

    def strata(self, targets: Tensor) -> Tensor:
        strata, left = super().strata(targets), torch.ones_like(targets[:, 0], dtype=torch.bool)
        for label in self.leaders:
            left = left & ((targets[:, label] > 0.5) == bool(self.shares[label] > 0.5))
            strata = strata + left
        return strata

    def nearest_valid(self, targets: Tensor) -> Tensor:
        return (targets > 0.5).float()

    def values(self, targets: Tensor) -> Tensor:
        """No gradient passes, so a point keeps its labels while it moves."""
        return self.nearest_valid(targets)

    def label_kernel(self, targets: Tensor) -> Kernel:
        return _Fixed([max(1.0, median_distance(targets))])

    def loss(self, scores: Tensor, values: Tensor) -> Tensor:
        """Each label's squared error over its variance, since the rare ones count as much in the score."""
        if scores.device not in self._on_devices:  # a recorded step cannot copy from the host
            self._on_devices[scores.device] = scores.new_tensor((self.shares * (1 - self.shares)).clip(LEAST_VARIANCE))
        return ((scores - values).square() / self._on_devices[scores.device]).mean()

    def usual_metric(self, sizes: np.ndarray) -> MetricName:
        return "auc"

    def scored(self, metric: Metric, weights: np.ndarray, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The mean over the labels, each as two classes. One that has a single answer in these rows has no AUC."""
        chances = np.stack([1 - answers, answers], 2)
        scores = np.array([metric(weights, chances[:, at], targets[:, [at]]) for at in range(self.outputs)])
        return np.nansum(scores, 0) / (~np.isnan(scores)).sum(0)

    def narrowed(self, stride: int, targets: np.ndarray) -> tuple[Task, slice, np.ndarray]:
        return replace(self, shares=self.shares[::stride], leaders=[]), slice(None), targets[:, ::stride]


class _Fixed(Kernel):
    """A Gaussian kernel that does not pull on the labels."""

    def __init__(self, widths: list[float]) -> None:
        self._kernel = Gaussian(widths)

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        return self._kernel(a.detach(), b.detach())
