"""`FrozenBooster` beside LightGBM itself, and beside finite differences."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor

from decoct.learners import leaves
from decoct.learners.leaves import FrozenBooster
from decoct.tasks.classes import Classes
from decoct.tasks.responses import Responses

RNG = np.random.default_rng(0)
X, ASKED = RNG.normal(size=(2, 200, 4)).astype(np.float32)
SIGNAL = np.c_[X[:, 0] * X[:, 1], X[:, 2]] + 0.3 * RNG.normal(size=(200, 2))
SETTINGS = {"verbose": -1, "n_jobs": 1}


@pytest.mark.parametrize("cuts", [[0.3], [-1, 0, 0.5]], ids=["two", "many"])
def test_the_probabilities_are_lightgbms_own(cuts):
    task, y = Classes(np.arange(len(cuts) + 1)), np.digitize(SIGNAL.sum(1), cuts)
    ours = FrozenBooster(task, X, task.to_targets(y), ASKED, deep=False).answers
    np.testing.assert_allclose(ours, LGBMClassifier(**SETTINGS).fit(X, y).predict_proba(ASKED), atol=0.01)


def test_several_responses_are_lightgbms_own():
    task = Responses.of(SIGNAL)
    targets = task.to_targets(SIGNAL)
    theirs = np.column_stack([LGBMRegressor(**SETTINGS).fit(X, each).predict(ASKED) for each in targets.T])
    np.testing.assert_allclose(FrozenBooster(task, X, targets, ASKED, deep=False).answers, theirs, atol=1e-4)


@pytest.mark.parametrize("deep", [False, True])
def test_the_pull_is_a_finite_difference_with_the_trees_held_still(deep, monkeypatch):
    task, wanted = Responses.of(SIGNAL), np.random.default_rng(1).normal(size=(len(ASKED), 2))
    targets, train, trees = task.to_targets(SIGNAL), leaves.train_boosters, []

    def same_trees(*given):
        trees.extend([] if trees else train(*given))
        return trees

    monkeypatch.setattr(leaves, "train_boosters", same_trees)
    before = FrozenBooster(task, X, targets, ASKED, deep=deep)
    pull, _ = before.influence(wanted)
    for row, output in [(0, 0), (7, 1), (150, 0)]:
        moved = targets.copy()
        moved[row, output] += 1
        change = FrozenBooster(task, X, moved, ASKED, deep=deep).answers - before.answers
        assert (wanted * change).sum() == pytest.approx(pull[row, output], abs=0.01)
