"""Scores on unseen rows, of learners trained on the distilled set, on as many random rows, and on many rows."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR
from torch import Tensor

from decoct.evaluation.mmds import Side
from decoct.evaluation.network import wide_network
from decoct.methods.posterior import as_values
from decoct.methods.problem import Problem
from decoct.progress import Tick, part

FULL_ROWS = {"low": 2_000, "normal": 4_000, "high": 12_000}  # an SVM's time grows with the square of this
TEST_ROWS = {"low": 1_000, "normal": 3_000, "high": 10_000}
MOST_CLASSES = 100  # an SVM trains on every pair of classes, and a forest keeps a count per class in every node
TREES = 20


def _learners(problem: Problem) -> dict[str, Callable[[], Any]]:
    """scikit-learn's defaults, but for one neighbour in classification, and a smaller forest."""
    seed = problem.options.seed
    if not problem.classified:
        return {
            "linear": Ridge,
            "svm": lambda: MultiOutputRegressor(SVR()),
            "neighbours": partial(KNeighborsRegressor, min(5, problem.m)),
            "forest": partial(RandomForestRegressor, TREES, max_features="sqrt", random_state=seed),
        }
    slow = {"svm": SVC, "forest": partial(RandomForestClassifier, TREES, random_state=seed)}
    fast = {"linear": LogisticRegression, "neighbours": partial(KNeighborsClassifier, 1)}
    return {**fast, **(slow if len(problem.counts) <= MOST_CLASSES else {})}


def score(answers: Tensor | np.ndarray, truth: Tensor) -> float:
    """Accuracy or R², for class positions, class scores or responses."""
    answers = answers.cpu().numpy() if isinstance(answers, Tensor) else answers
    if truth.is_floating_point():
        return float(r2_score(truth.cpu().numpy(), answers.reshape(truth.shape)))
    return float(np.mean((answers.argmax(1) if answers.ndim == 2 else answers) == truth.cpu().numpy()))


def measure_scores(
    problem: Problem,
    points: Side,
    soft_labels: Tensor | None,
    test: Side,
    predict: Callable[[Tensor], Tensor],
    tick: Tick,
) -> dict[str, Any]:
    """The diagnostics' scores. Every learner works in the latent space."""
    assert problem.targets is not None and points.targets is not None and test.targets is not None
    effort, latents, targets = problem.options.effort, problem.latents, problem.targets
    unseen, truth = test.latents[: TEST_ROWS[effort]], test.targets[: TEST_ROWS[effort]]
    random = torch.cat([members[-count:] for members, count in zip(problem.members(), problem.counts, strict=True)])
    full = slice(max(FULL_ROWS[effort], 2 * problem.m))
    sets = {
        "distilled": (points.latents, points.targets),
        "random": (latents[random], targets[random]),
        "full": (latents[full], targets[full]),
    }
    # The scores should take no longer than the job, also where it is small or has very many classes.
    roomy = len(latents) > FULL_ROWS[effort] and len(problem.counts) <= MOST_CLASSES
    width, steps = (1024, 200) if roomy else (256, 100)
    scores: dict[str, dict[str, float]] = {"network": {}}
    for number, (name, (rows, labels)) in enumerate(sets.items()):
        taught = soft_labels if name == "distilled" else None
        values = as_values(labels, len(problem.counts)) if taught is None else taught
        answers = wide_network(
            rows, values, unseen, width=width, steps=steps, tick=part(tick, number / 6, (number + 1) / 6)
        )
        scores["network"][name] = score(answers, truth)
    scores |= _stock_scores(problem, sets, unseen, truth, part(tick, 0.5, 1))
    return {
        "metric": "accuracy" if problem.classified else "r2",
        "test_rows": len(unseen),
        "full_rows": len(sets["full"][0]),
        "predict": score(predict(unseen), truth),
        "learners": scores,
    }


def _stock_scores(
    problem: Problem, sets: dict[str, tuple[Tensor, Tensor]], unseen: Tensor, truth: Tensor, tick: Tick
) -> dict[str, dict[str, float]]:
    arrays = {name: (rows.cpu().numpy(), labels.cpu().numpy()) for name, (rows, labels) in sets.items()}
    learners, test = _learners(problem), unseen.cpu().numpy()

    def scores_of(learner: str) -> dict[str, float]:
        found = {}
        for name, (x, y) in arrays.items():
            make = DummyClassifier if problem.classified and np.ptp(y) == 0 else learners[learner]
            found[name] = score(make().fit(x, y).predict(test), truth)
        return found

    # A default that has not converged is still the default, so its warnings are dropped.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(1) as beside:
        # The SVM takes as long as the others together, on one core and without the GIL.
        svm, scores = beside.submit(scores_of, "svm") if "svm" in learners else None, {}
        for number, learner in enumerate(each for each in learners if each != "svm"):
            tick(number / len(learners))
            scores[learner] = scores_of(learner)
        return scores | ({"svm": svm.result()} if svm else {})
