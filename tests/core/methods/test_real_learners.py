"""What a user gets who trains LightGBM on the download, beside as many random rows."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, r2_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier

import decoct
from decoct.learners import LEARNERS

quick = partial(decoct.distill, effort="low", evaluate=False)
both_methods = pytest.mark.parametrize("method", ["ld", "bdc"])
both_forms = pytest.mark.parametrize("form", [np.asarray, pd.DataFrame], ids=["array", "table"])
CLASSIFIER, REGRESSOR = (each(verbose=-1, n_jobs=1) for each in (LGBMClassifier, LGBMRegressor))
TESTS = 2000


def beside_random_rows(model, score, x, y, form=np.asarray, ask="predict", **options):
    """The score of the download, and the mean of random rows', on the last rows."""

    def scored(rows, labels):
        return score(y[-TESTS:], getattr(model.fit(np.asarray(rows, float)[:, : x.shape[1]], labels), ask)(x[-TESTS:]))

    result, m = quick(form(x[:-TESTS]), y[:-TESTS], **options), options["m"]
    random = [scored(x[at : at + m], y[at : at + m]) for at in range(0, 8 * m, m)]
    return scored(result.decoded, result.labels), np.mean(random)


@both_forms
@both_methods
def test_counts_that_depend_on_the_hour_and_the_day_together(method, form):
    rng, n = np.random.default_rng(0), 7000
    hour, day, warmth = rng.integers(24, size=n), rng.integers(7, size=n), rng.normal(15, 8, n).round(1)
    busy = np.where(day < 5, np.isin(hour, [8, 17, 18]), 0.6 * (abs(hour - 14) < 4))
    x, y = np.c_[hour, day, warmth, rng.random(n).round(2)], rng.poisson((20 + 300 * busy) * np.exp(warmth / 40))
    scored = partial(beside_random_rows, REGRESSOR, r2_score, x, 1.0 * y, form, method=method, m=500)
    ours, random = np.mean([scored(seed=seed) for seed in range(2)], 0)  # one set's score varies by 0.04
    assert ours > random


@both_forms
@pytest.mark.parametrize("m", [100, 600])
def test_lds_probabilities_are_no_worse_than_those_of_random_rows(form, m):
    x, y = make_classification(7000, 8, n_informative=5, n_redundant=0, weights=[0.75], flip_y=0.2, random_state=0)
    x *= np.logspace(0, 3, 8)
    ours, random = beside_random_rows(CLASSIFIER, log_loss, x, y, form, "predict_proba", method="ld", m=m)
    assert ours < random


def test_a_set_that_is_fitted_for_auc_does_not_spoil_the_neighbours_decisions():
    x, y = make_classification(5000, 10, n_informative=4, weights=[0.85], flip_y=0.2, class_sep=0.7, random_state=1)
    ours, random = beside_random_rows(KNeighborsClassifier(), accuracy_score, x, y, pd.DataFrame, method="ld", m=80)
    assert ours > random - 0.01


def test_a_set_for_boosting_beats_random_rows_with_many_classes():
    x, y = make_classification(7000, 8, n_informative=6, n_redundant=0, n_classes=6, class_sep=1.5, random_state=0)
    options = {"method": "ld", "m": 300, "learner": "boosting"}
    ours, random = beside_random_rows(CLASSIFIER, accuracy_score, x, y, pd.DataFrame, **options)
    assert ours > random + 0.02


def test_a_set_for_boosting_beats_random_rows_with_several_targets():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 5))
    y = np.c_[x[:, 0] * x[:, 1], 100 * np.abs(x[:, 2]), np.sin(2 * x[:, 3])] + rng.normal(size=(6000, 3)) * [
        0.5,
        30,
        0.4,
    ]
    options = {"method": "ld", "m": 200, "learner": "boosting"}
    ours, random = beside_random_rows(MultiOutputRegressor(REGRESSOR), r2_score, x, y, pd.DataFrame, **options)
    assert ours > random + 0.05


@both_methods
def test_one_column_past_the_widest_that_is_kept_whole_is_no_cliff(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3500, 257)).round(2)
    y = x[:, 5] - x[:, 100] + x[:, 256] + 0.3 * rng.normal(size=3500) > 0
    ours, random = beside_random_rows(LogisticRegression(), accuracy_score, x, y, pd.DataFrame, method=method, m=120)
    assert ours > random - 0.02


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("space", ["table", "latents"])
def test_every_named_learner_is_fitted_for(learner, task, space):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 5)) + 0.4 * rng.normal(size=(500, 5))
    y = x[:, 0] + x[:, 1] if task == "regression" else np.digitize(x[:, 0], [-0.5, 0.5])
    x, more = (pd.DataFrame(x).assign(word=rng.choice([*"abc"], 500)), {}) if space == "table" else (x, {"p": 3})
    result = quick(x, y, method="ld", m=45, learner=learner, **more)
    assert len(result.decoded) == len(result.labels) == 45
    assert (r2_score if task == "regression" else accuracy_score)(y, result.predict(x)) > 0.6


def test_the_learner_changes_lds_set_and_not_bdcs():
    x, y = make_classification(500, 5, n_redundant=0, random_state=0)
    for method in ("ld", "bdc"):
        usual, named = (quick(pd.DataFrame(x), y, method=method, m=40, learner=each) for each in ("any", "forest"))
        assert np.array_equal(usual.points, named.points) == (method == "bdc")
