"""How many rows and outputs each learner has time for. It depends on sizes alone, so that scores repeat."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from decoct.learners.learner import Learner, Workload
from decoct.options import WORK, Options
from decoct.tasks.task import Task

LEARNER_SECONDS = 0.8  # of one core, for all of one learner's fits. All learners then take under 5 s on two.
DRAWS, FEWER_DRAWS, MANY_POINTS = 4, 2, 2_000  # of random rows. So many rows score much alike in every draw.
USUAL_POINTS = 5_000  # a larger set takes longer to fit, so its learners get longer too
NAMED_SHARE = 3  # the user's own learner gets this many times as long
LONGEST_SHARE = 5  # and no fit is stretched beyond this many, since it runs on one core however many there are
TEST_ROWS = (1_000, 5_000)  # the fewest that a slow learner is cut to, and the most
MANY_VALUES = 32  # among as many as eight times that many rows


@dataclass(frozen=True)
class FitPlan:
    name: str
    learner: Learner = field(compare=False)
    stride: int  # between the outputs that it is scored on
    work: Workload  # on the largest set
    kept: float  # the share of the rows that have one of those outputs
    by_label: bool  # whether each output takes a classifier of its own

    def seconds(self, rows: int) -> float:
        """For a set of this many rows."""
        work = replace(self.work, rows=round(min(rows, self.work.rows) * self.kept))
        return (
            work.outputs * self.learner.seconds(replace(work, outputs=2))
            if self.by_label
            else self.learner.seconds(work)
        )

    def with_work(self, **sizes: int) -> "FitPlan":
        return replace(self, work=replace(self.work, **sizes))


def draws_for(m: int) -> int:
    return DRAWS if m <= MANY_POINTS else FEWER_DRAWS


def workload(rows: int, like: np.ndarray, task: Task) -> Workload:
    """Of a fit to this many rows, which are like those given."""
    values = 1 + (np.diff(np.sort(like[: 8 * MANY_VALUES], 0), axis=0) != 0).sum(0)
    return Workload(rows, TEST_ROWS[1], like.shape[1], int((values > MANY_VALUES).sum()), task.outputs)


def plan_fits(
    learners: dict[str, Learner], sizes: list[int], m: int, test: np.ndarray, task: Task, options: Options
) -> list[FitPlan]:
    """For sets of these sizes. One of more than m rows is cut to what the learner has time for.

    A learner that is too slow even for m rows is left out, unless it is the first or the user's own.
    """
    whole = workload(max(sizes), test, task)
    unit, small = LEARNER_SECONDS * max(1, WORK[options.effort]) * max(1, m / USUAL_POINTS), sum(n <= m for n in sizes)
    plans, spare = [], 0.0
    for name, learner in learners.items():
        stride = math.ceil(task.outputs / learner.most_outputs.get(task.name, task.outputs))
        work = replace(whole, outputs=math.ceil(task.outputs / stride))
        plan = FitPlan(
            name, learner, stride, work, 1 / stride if task.classes is not None else 1, learner.goes_by_label(task)
        )
        seconds = unit * max(learner.share, NAMED_SHARE * (name == options.learner))
        while plan.work.tests > TEST_ROWS[0] and small * plan.seconds(m) > seconds / 2:
            plan = plan.with_work(tests=plan.work.tests - TEST_ROWS[0])
        if small * plan.seconds(m) > 2 * seconds and name not in (next(iter(learners)), options.learner):
            continue
        allowed = max(seconds / 2, seconds - small * plan.seconds(m))
        while plan.work.rows > 2 * m and plan.seconds(whole.rows) > allowed:
            plan = plan.with_work(rows=max(2 * m, plan.work.rows * 3 // 4))
        plans.append(plan)
        spare += seconds - sum(map(plan.seconds, sizes))

    # What the quick learners leave goes to those that can then take every row.
    def lacking(plan: FitPlan) -> float:
        return plan.with_work(rows=whole.rows).seconds(whole.rows) - plan.seconds(whole.rows)

    for plan in sorted(plans, key=lacking):
        if lacking(plan) <= min(spare, LONGEST_SHARE * unit - plan.seconds(whole.rows)):
            plans[plans.index(plan)], spare = plan.with_work(rows=whole.rows), spare - lacking(plan)
    return plans
