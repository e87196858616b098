"""The real learners that are trained on the set at every step, and how far their answers are from the teacher's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from decoct.evaluation.metrics import METRICS
from decoct.evaluation.plans import workload
from decoct.evaluation.scorer import Examples
from decoct.evaluation.trial import shortfall
from decoct.learners.boosting import BOOSTING, affordable_bins
from decoct.learners.learner import Learner, Setting
from decoct.learners.leaves import FrozenBooster
from decoct.learners.linear import LINEAR
from decoct.learners.parallel import Fits
from decoct.methods.contract import Problem
from decoct.methods.judging import common_learners
from decoct.options import MetricName
from decoct.progress import Tick

TINY = 1e-6
DEEP_COST = 0.4  # of the time of LightGBM's default


@dataclass(frozen=True)
class Exam:
    """What the pupils made of one set."""

    boosters: list[FrozenBooster]  # which say what each row does, also where another learner is served
    answers: list[np.ndarray]  # of each learner that is served
    steering: np.ndarray  # the answers whose errors new rows should mend: responses or probabilities
    boosted: bool  # whether the boosters are served themselves
    beside: np.ndarray | None = None  # the mean response of the learners beside those, whose errors count too

    def influence(self, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """On the errors, as `FrozenBooster` gives it, with every booster counting the same."""
        found = [each.influence(truth - (each.answers if self.boosted else self.steering)) for each in self.boosters]
        pull, toll = (sum(each[at] / (each[0].std() + TINY**2) for each in found) for at in (0, 1))
        return np.asarray(pull), np.asarray(toll)


@dataclass(frozen=True)
class Pupils:
    setting: Setting
    metric: MetricName
    boosted: bool  # whether boosting is served, as LightGBM and XGBoost do it
    others: list[Learner]
    bins: dict[str, int]  # the boosters' setting for those

    def sit(self, rows: Examples, asked: np.ndarray, fits: Fits, tick: Tick) -> Exam:
        task, kinds = self.setting.task, (False, True) if self.boosted else (True,)
        work: list[Callable[[], Any]] = [
            partial(FrozenBooster, task, rows.x, rows.targets, asked, deep=deep, **self.bins) for deep in kinds
        ]
        found: list[Any] = fits.run(
            [*work, *(partial(each.answers, self.setting, rows.x, rows.targets, asked) for each in self.others)], tick
        )
        boosters, answers = found[: len(kinds)], found[len(kinds) :]
        if self.boosted:
            # No new row mends a linear model's errors.
            mendable = [each for each, learner in zip(answers, self.others, strict=True) if learner is not LINEAR]
            beside = np.mean(mendable, 0) if mendable and task.classes is None else None
            answers = [*(each.answers for each in boosters), *answers]
            return Exam(boosters, answers, (answers[0] + answers[1]) / 2, boosted=True, beside=beside)
        as_it_is = task.classes is None or self.others[0].gives_chances
        steering = answers[0] if as_it_is else np.eye(task.outputs)[answers[0].argmax(1)]
        return Exam(boosters, answers, steering, boosted=False)

    def gaps(self, exam: Exam, truth: np.ndarray) -> np.ndarray:
        """What each learner's score would lack of the teacher's, were the teacher right."""
        if self.setting.task.classes is None:
            weights, targets, rows = np.ones((1, len(truth))), truth, np.arange(len(truth))
        else:  # each row stands once for each of its two likeliest classes
            likeliest = np.argpartition(-truth, 1, 1)[:, :2]
            weights, targets = np.take_along_axis(truth, likeliest, 1).reshape(1, -1), likeliest.reshape(-1, 1)
            rows = np.arange(len(truth)).repeat(2)
        with np.errstate(all="ignore"):
            scores = np.array(
                [METRICS[self.metric](weights, each[rows], targets)[0] for each in (truth, *exam.answers)]
            )
        short = shortfall(scores, self.metric)
        return np.fmax(short[1:] - short[0], TINY)

    def slips(self, exam: Exam, truth: np.ndarray) -> np.ndarray:
        """The share of wrong decisions of each learner beside boosting. A ranking metric does not see those."""
        others = exam.answers[len(exam.boosters) :] if self.boosted and self.metric == "auc" else []
        return np.array([1 - truth[np.arange(len(truth)), each.argmax(1)].mean() for each in others])

    def divergence(self, exam: Exam, truth: np.ndarray) -> float:
        """Of the first learner's probabilities from the teacher's. Without any it is 0."""
        if self.setting.task.classes is None or not (self.boosted or self.others[0].gives_chances):
            return 0.0
        return max(0.0, float((truth * (np.log(truth + TINY) - np.log(exam.answers[0] + TINY))).sum(1).mean()))


def pupils_for(
    problem: Problem, setting: Setting, like: np.ndarray, judges: int, *, small: bool
) -> tuple[Pupils, float]:
    """With about the seconds of one exam. Without a named learner, a small set's steps must suit the quick ones too."""
    boosted, task = problem.options.learner in ("any", "boosting"), problem.task
    others = [problem.learner] if problem.learner and not boosted else []
    if problem.learner is None and small:
        others = [problem.learners[name] for name in common_learners(problem) if name not in ("boosting", "network")]
        others = [each for each in others if task.outputs <= each.most_outputs.get(task.name, task.outputs)]
    work = replace(workload(problem.m, like, task), tests=judges)
    seconds = (boosted + DEEP_COST) * BOOSTING.seconds(work) + sum(each.seconds(work) for each in others)
    bins = {} if small else affordable_bins(work.continuous)  # where a small set's splits fall matters to the row
    return Pupils(setting, problem.metric, boosted, others, bins), seconds
