"""The validation rows, on which real learners choose among a method's sets."""

from dataclasses import replace

import numpy as np

from decoct.evaluation.scorer import Examples, Scorer
from decoct.evaluation.scores import learners_for, random_draws
from decoct.evaluation.trial import Standing, try_sets
from decoct.learners import LEARNERS
from decoct.methods.contract import Problem
from decoct.progress import Tick

FEWEST_VALIDATION_ROWS = 30


def can_judge(problem: Problem) -> bool:
    return problem.task.outputs > 0 and problem.judging >= FEWEST_VALIDATION_ROWS


def without_validation(problem: Problem) -> Problem | None:
    """The problem of the other rows alone, if those suffice for the points and the validation rows for a choice."""
    rest = problem[: len(problem.rows) - problem.judging]
    sizes = problem.task.strata(rest.targets).bincount(minlength=len(problem.counts)).tolist()
    if not can_judge(problem) or np.less(sizes, problem.counts).any():
        return None
    return replace(problem, **vars(rest), judging=0)


def standings(
    problem: Problem, data: Examples, sets: list[Examples], learner: str | None, tick: Tick
) -> list[Standing]:
    """Of `sets` in the form of `data`, which holds all of the problem's rows: in one learner, or in all."""
    options, cut = problem.options.model_copy(update={"learner": learner or "any"}), len(data.x) - problem.judging
    strata = problem.task.strata(problem.targets[:cut]).cpu().numpy()
    draws = random_draws(strata, problem.counts, options.ipc is not None, options.seed + 1)[:-1]  # a choice needs fewer
    scorer = Scorer(
        problem.task,
        problem.metric,
        data[cut:],
        np.arange(problem.judging) if problem.originals is None else problem.originals[cut:],
        problem.learners,
        options,
        problem.rows.device,
    )
    return try_sets(
        scorer, [learner] if learner else common_learners(problem), sets, [data[each] for each in draws], tick
    )


def common_learners(problem: Problem) -> list[str]:
    return learners_for(LEARNERS, problem.options, problem.metric, on_decoded=True)
