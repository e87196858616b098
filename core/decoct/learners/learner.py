"""A real learner, as a user would train it on the download."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from decoct.learners.stand_in import StandIn
from decoct.options import TaskName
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

    def answers(self, setting: Setting, x: np.ndarray, targets: np.ndarray, test: np.ndarray) -> np.ndarray:
        """(n, outputs) for the `test` rows: responses, or each class's probability or else its score."""
        model, task = self.model(setting), setting.task
        if task.classes is None and len(x) == 1:  # which some regressors refuse
            return targets.repeat(len(test), 0)
        if task.classes is None:
            return model.fit(x, targets).predict(test).reshape(len(test), -1)
        seen, answers = np.unique(targets).astype(int), np.zeros((len(test), task.outputs))
        if len(seen) == 1:  # which a classifier refuses
            answers[:, seen] = 1
        elif self.gives_chances:
            answers[:, seen] = model.fit(x, targets[:, 0].astype(int)).predict_proba(test)
        else:
            scores = model.fit(x, targets[:, 0].astype(int)).decision_function(test)
            answers -= np.abs(scores).max() + 1
            answers[:, seen] = np.c_[-scores, scores] if scores.ndim == 1 else scores
        return answers
