"""Trains real learners on sets of rows, and scores them on the same unseen rows, in a bounded time."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import torch

from decoct.evaluation.metrics import METRICS, accuracy, log_loss
from decoct.evaluation.plans import FitPlan, plan_fits
from decoct.learners.learner import Learner, Setting
from decoct.learners.parallel import side_by_side
from decoct.options import MetricName, Options
from decoct.progress import Tick
from decoct.tasks.task import Task

RESAMPLES = 100


@dataclass(frozen=True)
class Examples:
    x: np.ndarray  # (n, width)
    targets: np.ndarray  # (n, t)
    weights: np.ndarray | None = None  # (n,)

    def __getitem__(self, index: slice | np.ndarray) -> "Examples":
        return Examples(self.x[index], self.targets[index], None if self.weights is None else self.weights[index])


@dataclass(frozen=True)
class Outcome:
    """Of one learner on one set."""

    scores: np.ndarray  # on the test rows, and then on each resample of them
    rows: int  # that it was trained on
    outputs: int  # classes or responses that it was scored on
    extras: dict[str, float]


class Scorer:
    def __init__(
        self,
        task: Task,
        metric: MetricName,
        test: Examples,
        groups: np.ndarray,
        learners: Mapping[str, Learner],
        options: Options,
        device: torch.device,
    ) -> None:
        """Test rows with the same number in `groups` are not independent, and are resampled together."""
        self.task, self.metric, self.test, self._options, self._device = task, metric, test, options, device
        _, groups = np.unique(groups, return_inverse=True)
        draws = np.random.default_rng(options.seed).exponential(size=(RESAMPLES, groups.max() + 1))
        self._weights = np.r_[np.ones((1, len(groups))), draws[:, groups]]  # the Bayesian bootstrap: no class drops out
        self._weights *= 1 if test.weights is None else test.weights
        self.rarest: int | None = None  # the class whose recall is measured, if any
        self._learners = learners

    def score(self, answers: np.ndarray) -> float:
        """Of answers (n, outputs) for all the test rows."""
        return float(self._resampled(answers, slice(None), self.task, self.test.targets)[0])

    def _resampled(self, answers: np.ndarray, rows: slice | np.ndarray, task: Task, targets: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return task.scored(METRICS[self.metric], self._weights[:, rows], answers, targets)

    def outcomes(self, names: list[str], sets: list[Examples], m: int, tick: Tick) -> dict[str, list[Outcome]]:
        """Each named learner's on each set, as far as there is time. The set that is being judged has m rows."""
        plans = plan_fits(
            {name: self._learners[name] for name in names},
            [len(each.x) for each in sets],
            m,
            self.test.x,
            self.task,
            self._options,
        )
        order = sorted(product(plans, range(len(sets))), key=lambda fit: -fit[0].seconds(len(sets[fit[1]].x)))
        for plan in plans:
            plan.learner.model(Setting(self.task, m, self._options.seed, self._device))  # which loads its library
        with side_by_side() as fits:
            found = fits.run([partial(self._outcome, plan, sets[at], m) for plan, at in order], tick)
        return {plan.name: [found[order.index((plan, at))] for at in range(len(sets))] for plan in plans}

    def _outcome(self, plan: FitPlan, given: Examples, m: int) -> Outcome:
        learner, stride, tests, given = plan.learner, plan.stride, plan.work.tests, given[: plan.work.rows]
        task, kept, targets = self.task.narrowed(stride, given.targets)
        _, asked, truth = self.task.narrowed(stride, self.test.targets)
        asked, truth = np.arange(len(self.test.x))[asked][:tests], truth[:tests]
        if not len(targets) or not len(truth):
            return Outcome(np.full(1 + RESAMPLES, np.nan), len(given.x), task.outputs, {})
        setting = Setting(task, min(m, len(targets)) if stride > 1 else m, self._options.seed, self._device)
        weights, counted = None if given.weights is None else given.weights[kept], self._weights[:1, asked]
        answers, extras = learner.answers(setting, given.x[kept], targets, self.test.x[asked], weights), {}
        if self.rarest is not None and stride == 1 and (rare := truth[:, 0] == self.rarest).any():
            extras["rare_recall"] = float(accuracy(counted * rare, answers, truth)[0])
        if task.classes is not None and learner.gives_chances:
            extras["log_loss"] = float(log_loss(counted, answers, truth)[0])
        return Outcome(self._resampled(answers, asked, task, truth), len(given.x), task.outputs, extras)
