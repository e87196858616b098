"""What a job asks of its labels."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from decoct.numerics.kernels.base import Kernel
from decoct.numerics.solve import ridge
from decoct.options import MetricName, TaskName

SoftLabelForm = Literal["logits", "one_hot_means", "responses", "chances"]
Metric = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # see `decoct.evaluation.metrics`


class Task:
    """The task of data without labels, whose targets have no columns. A labelled task overrides what differs.

    A label has three forms. `labels` are the user's own. `targets` (n, t) are float32 and travel with the rows.
    `values` (n, outputs) are what a learner regresses on.
    """

    name: ClassVar[TaskName | None] = None
    mean_form: ClassVar[SoftLabelForm]  # of a posterior mean under a Gaussian likelihood
    best_form: ClassVar[SoftLabelForm]  # and under the task's own
    has_quantities: ClassVar[bool] = True  # whether a label can lie between two others
    takes_lessons: ClassVar[bool] = True  # whether LD may give rows a teacher's labels, which would erase a rare yes

    @property
    def classes(self) -> np.ndarray | None:
        return None

    @property
    def outputs(self) -> int:
        return 0

    def to_targets(self, labels: np.ndarray) -> np.ndarray:
        return np.empty((len(labels), 0), np.float32)

    def to_labels(self, targets: np.ndarray) -> np.ndarray | None:
        return None

    def to_units(self, values: np.ndarray) -> np.ndarray:
        """Values as soft labels are stored."""
        return values

    def from_units(self, soft_labels: np.ndarray) -> np.ndarray:
        return soft_labels

    def disclosed(self, real: np.ndarray, shown: np.ndarray) -> "Task":
        """Without the values that a result may not carry, given some `real` labels and those that it shows."""
        return self

    def to_json(self) -> dict[str, Any] | None:
        return None

    def strata(self, targets: Tensor) -> Tensor:
        """(n,) int64: the group that each row belongs to. Each has its own points, which never leave it."""
        return targets.new_zeros(len(targets), dtype=torch.int64)

    def responses(self, targets: Tensor) -> Tensor:
        """A view of the targets' columns that move with a point."""
        return targets

    def nearest_valid(self, targets: Tensor) -> Tensor:
        """To the mean of some targets of one stratum."""
        return targets

    def values(self, targets: Tensor) -> Tensor:
        return targets

    def columns(self, strata: Tensor) -> Tensor | slice:
        """The values' columns that matter to the rows of these strata."""
        return slice(None)

    def decide(self, scores: Tensor) -> Tensor:
        """The targets that a learner's scores (n, outputs) stand for."""
        return scores

    def label_kernel(self, targets: Tensor) -> Kernel | None:
        return None

    def fit(self, gram: Tensor, values: Tensor, penalty: float, *, settled: bool = False) -> Tensor:
        """The coefficients (m, outputs) of the kernel learner that minimises this task's loss."""
        return ridge(gram, values, penalty)

    def answers(self, outputs: Tensor) -> Tensor:
        """The values that a network's outputs predict. Less the true values, they are the gradient of `loss`."""
        return outputs

    def from_outputs(self, outputs: Tensor) -> Tensor:
        """Scores, from a network's outputs."""
        return outputs

    def from_votes(self, means: Tensor) -> Tensor:
        """Scores, from the mean of some points' values."""
        return means

    def loss(self, scores: Tensor, values: Tensor) -> Tensor:
        """The negative log likelihood per row, up to a constant."""
        return (scores - values).square().mean()

    def error(self, scores: Tensor, values: Tensor, sharpness: Tensor) -> Tensor:
        """A smooth shortfall in the score. `sharpness` multiplies scores whose scale does not change the answer."""
        return self.loss(scores, values)

    def usual_metric(self, sizes: np.ndarray) -> MetricName:
        """For strata of these sizes."""
        return "r2"

    def scored(self, metric: Metric, weights: np.ndarray, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(b,) for weightings (b, n) of the rows, and a learner's answers (n, outputs)."""
        return metric(weights, self.to_units(answers), self.to_units(targets))

    def narrowed(self, stride: int, targets: np.ndarray) -> tuple["Task", np.ndarray | slice, np.ndarray]:
        """The task of every `stride`-th output alone: with the rows that it has, and their targets."""
        return self, slice(None), targets
