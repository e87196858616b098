"""Classification: a target is a position among the sorted classes, and its values are one-hot."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from decoct.data.roles import listed
from decoct.errors import InputError
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.joint import SameClass
from decoct.numerics.solve import with_penalty
from decoct.options import MetricName
from decoct.tasks.task import Task

LOGIT_SCALE = 8.0  # logits are about this many times larger than least-squares scores
NEWTON_STEPS = 5  # of a logistic fit; its answers barely move after that
SETTLED_STEPS = 15  # unless it is the only learner, and the points would come to rely on its stopping early
VOTE_FLOOR = 0.05  # keeps the logarithm of no votes finite


class Classes(Task):
    name, mean_form, best_form = "classification", "one_hot_means", "logits"
    has_quantities = False

    def __init__(self, classes: np.ndarray) -> None:
        self._classes = classes

    @classmethod
    def found_in(cls, labels: np.ndarray) -> tuple[Self, np.ndarray]:
        """The classes, and each row's position among them."""
        if labels.dtype.kind == "O":  # sorting Python strings is slow, so only the distinct ones are sorted
            lookup = {value: position for position, value in enumerate(sorted(set(labels)))}
            return cls(np.array(list(lookup))), np.fromiter(map(lookup.__getitem__, labels), np.int64, len(labels))
        classes = np.unique(labels)
        return cls(classes), np.searchsorted(classes, labels)

    @property
    def classes(self) -> np.ndarray:
        return self._classes

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def to_targets(self, labels: np.ndarray) -> np.ndarray:
        if (labels.dtype.kind in "OU") == (self.classes.dtype.kind in "OU") and labels.ndim == 1:
            positions = np.searchsorted(self.classes, labels).clip(max=self.outputs - 1)
            if (known := self.classes[positions] == labels).all():
                return positions.astype(np.float32)[:, None]
            labels = labels[~known]
        raise InputError(
            f"It has the labels {listed(np.unique(labels).tolist())}, which the training data lacks. "
            f"That has {listed(self.classes.tolist())}. Spell them alike, or leave those rows out."
        )

    def to_labels(self, targets: np.ndarray) -> np.ndarray:
        return self.classes[targets[:, 0].astype(np.int64)]

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, "classes": self.classes.tolist(), "dtype": self.classes.dtype.str}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(np.array(saved["classes"], saved["dtype"]))

    def strata(self, targets: Tensor) -> Tensor:
        return targets[:, 0].long()

    def responses(self, targets: Tensor) -> Tensor:
        return targets[:, :0]

    def values(self, targets: Tensor) -> Tensor:
        return (targets == torch.arange(self.outputs, device=targets.device)).float()

    def columns(self, strata: Tensor) -> Tensor:
        return strata

    def decide(self, scores: Tensor) -> Tensor:
        return scores.argmax(1, keepdim=True).float()

    def label_kernel(self, targets: Tensor) -> Kernel:
        return SameClass()

    def fit(self, gram: Tensor, values: Tensor, penalty: float, *, settled: bool = False) -> Tensor:
        """Kernel logistic regression, by a few Newton steps with a fixed curvature."""
        curvature = (2 * values.shape[1]) ** -0.5  # between a softmax's at the start and its most, 1 / c and 1 / 2
        inverse = torch.linalg.inv_ex(with_penalty(curvature * gram, penalty)).inverse
        coefficients = inverse @ (values - 1 / values.shape[1])
        before = coefficients
        for step in range(SETTLED_STEPS if settled else NEWTON_STEPS):
            ahead = coefficients.lerp(before, -step / (step + 3)) if settled else coefficients  # Nesterov's
            errors = (values - (gram @ ahead).softmax(1)).sub(ahead, alpha=penalty)
            coefficients, before = torch.addmm(ahead, inverse, errors), coefficients
        return self.from_outputs(coefficients)

    def answers(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(1)

    def from_outputs(self, outputs: Tensor) -> Tensor:
        return outputs / LOGIT_SCALE

    def from_votes(self, means: Tensor) -> Tensor:
        return (means + VOTE_FLOOR).log() / LOGIT_SCALE

    def loss(self, scores: Tensor, values: Tensor) -> Tensor:
        return -_log_chances(scores, values).mean()

    def error(self, scores: Tensor, values: Tensor, sharpness: Tensor) -> Tensor:
        """2 - 2 sqrt(chance). Unlike the log loss it gives up a row deep in another class, as accuracy does."""
        return 2 - 2 * (_log_chances(scores * sharpness, values) / 2).exp().mean()

    def usual_metric(self, sizes: np.ndarray) -> MetricName:
        return "auc" if len(sizes) == 2 else "accuracy" if sizes.max() <= 2 * sizes.min() else "balanced_accuracy"

    def narrowed(self, stride: int, targets: np.ndarray) -> tuple[Task, np.ndarray, np.ndarray]:
        rows = targets[:, 0] % stride == 0
        return Classes(self.classes[::stride]), rows, targets[rows] // stride


def _log_chances(logits: Tensor, values: Tensor) -> Tensor:
    """Of each row's class. With the classes first, the softmax runs along contiguous rows, which is much faster."""
    return (logits.T.log_softmax(0) * values.T).sum(0)
