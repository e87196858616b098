"""Scores on unseen rows, of learners trained on the distilled set, on as many random rows, and on many rows."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from decoct.encoders.interface import EncodedRows
from decoct.learners import ESTIMATORS
from decoct.learners.network import wide_network
from decoct.learners.stand_in import MOST_CLASSES
from decoct.methods.contract import Distilled, Problem
from decoct.progress import Tick, part
from decoct.tasks.task import Task

FULL_ROWS = {"low": 2_000, "normal": 4_000, "high": 12_000}  # an SVM's time grows with the square of this
TEST_ROWS = {"low": 1_000, "normal": 3_000, "high": 10_000}


def measure_scores(
    problem: Problem, distilled: Distilled, test: EncodedRows, predict: Callable[[Tensor], Tensor], tick: Tick
) -> dict[str, Any]:
    """The diagnostics' scores. Every learner works in the latent space."""
    task, effort, test = problem.task, problem.options.effort, test[: TEST_ROWS[problem.options.effort]]
    random = torch.cat([members[-count:] for members, count in zip(problem.members, problem.counts, strict=True)])
    full = problem[: max(FULL_ROWS[effort], 2 * problem.m)]
    sets = {"distilled": distilled.points, "random": problem[random], "full": full}
    # The scores should take no longer than the job, also where it is small or has very many classes.
    roomy = len(problem.rows) > FULL_ROWS[effort] and len(problem.counts) <= MOST_CLASSES
    (width, steps), network = (1024, 200) if roomy else (256, 100), {}
    for number, (name, rows) in enumerate(sets.items()):
        taught = distilled.soft_labels if name == "distilled" else None
        values, step = task.values(rows.targets) if taught is None else taught, part(tick, number / 6, (number + 1) / 6)
        scores = wide_network(rows.latents, values, test.latents, width=width, steps=steps, tick=step)
        network[name] = task.score(task.decide(scores), test.targets)
    return {
        "metric": task.metric,
        "test_rows": len(test.rows),
        "full_rows": len(full.rows),
        "predict": task.score(predict(test.latents), test.targets),
        "learners": {"network": network, **_stock_scores(task, sets, test, problem.options.seed, part(tick, 0.5, 1))},
    }


def _stock_scores(task: Task, sets: dict[str, EncodedRows], test: EncodedRows, seed: int, tick: Tick) -> dict[str, Any]:
    def score(learner: str, rows: EncodedRows) -> float:
        x, y = rows.latents.cpu().numpy(), rows.targets.cpu().numpy()
        if not np.ptp(y):  # a classifier refuses a single class
            return task.score(rows.targets[:1].expand_as(test.targets), test.targets)
        answers = ESTIMATORS[learner](task, len(x), seed).fit(x, y).predict(test.latents.cpu().numpy())
        return task.score(test.targets.new_tensor(answers).view_as(test.targets), test.targets)

    def scores_of(learner: str) -> dict[str, float]:
        return {name: score(learner, rows) for name, rows in sets.items()}

    *quick, slowest = (name for name, estimator in ESTIMATORS.items() if estimator(task, 1, seed) is not None)
    # A default that has not converged is still the default, so its warnings are dropped.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(1) as beside:
        # The SVM takes as long as the others together, on one core and without the GIL.
        last, scores = beside.submit(scores_of, slowest), {}
        for number, learner in enumerate(quick):
            tick(number / len(quick))
            scores[learner] = scores_of(learner)
        return scores | {slowest: last.result()}
