"""A real learner, as a user would train it on the download."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any

import numpy as np
import torch

from decoct.learners.stand_in import StandIn
from decoct.numerics.resampling import systematic_copies
from decoct.options import TaskName
from decoct.tasks.classes import Classes
from decoct.tasks.task import Task


@dataclass(frozen=True)
class Setting:
    """What a learner's settings may depend on. It is the same for the distilled set, random rows and all rows."""

    task: Task
    m: int
    seed: int
    device: torch.device


@dataclass(frozen=True)
class Workload:
    """The size of one fit, with its predictions."""

    rows: int
    tests: int
    width: int
    continuous: int  # columns with many values, which trees take longest over
    outputs: int


@dataclass(frozen=True)
class Learner:
    model: Callable[[Setting], Any]  # unfitted, in scikit-learn's style
    seconds: Callable[[Workload], float]  # roughly, on one core. A clock would make the scores unrepeatable.
    most_outputs: Mapping[TaskName | None, int] = field(default_factory=dict)  # where each adds much to the time
    share: float = 1.0  # of the time, relative to the other learners
    gives_chances: bool = True
    stand_ins: Sequence[StandIn] = ()  # through which gradients fit points for it, where they can
    # Whether it is fitted once for each yes/no label. If not, regression on 0 and 1 is what its classifier does.
    one_label_at_a_time: bool = False

    def goes_by_label(self, task: Task) -> bool:
        return self.one_label_at_a_time and task.name == "multilabel"

    def answers(
        self, setting: Setting, x: np.ndarray, targets: np.ndarray, test: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """(n, outputs) for the `test` rows: responses, or each class's probability or else its score."""
        if self.goes_by_label(setting.task):
            binary = replace(setting, task=Classes(np.array([False, True])))
            pairs = np.stack([self.answers(binary, x, each[:, None], test, weights) for each in targets.T], 1)
            return pairs[..., 1] if self.gives_chances else (1 + pairs[..., 1] - pairs[..., 0]) / 2
        model, task = self.model(setting), setting.task
        if task.classes is None and len(x) == 1:  # which some regressors refuse
            return targets.repeat(len(test), 0)
        if task.classes is None:
            return fit_weighted(model, x, targets, weights).predict(test).reshape(len(test), -1)
        seen, answers = np.unique(targets).astype(int), np.zeros((len(test), task.outputs))
        if len(seen) == 1:  # which a classifier refuses
            answers[:, seen] = 1
        elif self.gives_chances:
            answers[:, seen] = fit_weighted(model, x, targets[:, 0].astype(int), weights).predict_proba(test)
        else:
            scores = fit_weighted(model, x, targets[:, 0].astype(int), weights).decision_function(test)
            answers -= np.abs(scores).max() + 1
            answers[:, seen] = np.c_[-scores, scores] if scores.ndim == 1 else scores
        return answers


def fit_weighted(model: Any, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Any:
    """The weights are scaled to a mean of 1. A model that takes none gets as many rows, drawn by weight."""
    if weights is None:
        return model.fit(x, y)
    if "sample_weight" in signature(model.fit).parameters:
        return model.fit(x, y, sample_weight=weights / weights.mean())
    copies = systematic_copies(weights, len(x), np.random.default_rng(0))
    if y.ndim == 1:  # it must answer for every class
        firsts = np.unique(y, return_index=True)[1]
        copies[firsts] = copies[firsts].clip(1)
    return model.fit(x.repeat(copies, 0), y.repeat(copies, 0))
