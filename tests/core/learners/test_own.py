"""The user's own estimator as the learner."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

import decoct

RNG, N = np.random.default_rng(0), 3000
ROWS = pd.DataFrame({"age": RNG.uniform(18, 80, N), "debt": RNG.normal(size=N), "home": RNG.choice([*"abcd"], N)})
ODDS = ((ROWS.age - 50) / 8 - ROWS.debt + 3 * (ROWS.home == "a") + RNG.logistic(size=N)).to_numpy()
ROWS["paid"] = np.where(ODDS > 0, "yes", "no")
TRAIN, TEST = ROWS[:800], ROWS[800:]
quick = partial(decoct.distill, TRAIN, label="paid", method="ld", effort="low")


def pipeline(last):
    steps = [
        ("numbers", StandardScaler(), ["age", "debt"]),
        ("words", OneHotEncoder(handle_unknown="ignore"), ["home"]),
    ]
    return make_pipeline(ColumnTransformer(steps), last)


def scored_learners(result):
    return set(result.diagnostics["scores"]["learners"])


def test_a_pipeline_sees_the_tables_own_columns_and_gains(tmp_path):
    def accuracy(rows):
        return clone(model).fit(rows.drop(columns="paid"), rows.paid).score(TEST.drop(columns="paid"), TEST.paid)

    model = pipeline(DecisionTreeClassifier(max_depth=4, random_state=0))
    result = quick(m=40, learner=model)
    assert accuracy(result.decoded) > np.mean([accuracy(TRAIN.sample(40, random_state=each)) for each in range(10)])
    assert not any("one-hot" in each for each in result.diagnostics["notes"])
    assert "Pipeline" in scored_learners(result)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)

    loaded = decoct.load(result.save(tmp_path))
    assert loaded.options["learner"] == "Pipeline"
    pd.testing.assert_frame_equal(loaded.decoded, result.decoded)
    np.testing.assert_array_equal(loaded.predict(TEST), result.predict(TEST))


def test_an_estimator_that_takes_no_words_gets_numbers_and_a_note():
    result = quick(m=30, learner=LogisticRegression())
    assert any("LogisticRegression" in each and "one-hot" in each for each in result.diagnostics["notes"])
    assert "LogisticRegression" in scored_learners(result)


def test_an_estimator_without_probabilities():
    assert "SVC" in scored_learners(quick(m=30, learner=SVC()))
    with pytest.raises(decoct.InputError, match="no probabilities"):
        quick(m=30, learner=SVC(), metric="log_loss")


def test_an_unseeded_estimator_repeats_on_an_array_with_several_responses():
    x, y, model = (
        ROWS[["age", "debt"]].to_numpy()[:500],
        np.c_[ODDS, ODDS**2][:500],
        DecisionTreeRegressor(splitter="random"),
    )
    one, two = (decoct.distill(x, y, method="ld", m=30, effort="low", learner=model, evaluate=False) for _ in range(2))
    np.testing.assert_array_equal(one.decoded, two.decoded)
    assert one.labels.shape == (30, 2)
    assert model.random_state is None


@pytest.mark.parametrize("method", ["ld", "bdc"])
def test_keep_and_the_verdict_go_by_the_estimator(method):
    result = quick(method=method, keep=0.9, learner=pipeline(LogisticRegression()))
    assert len(result.decoded) < 200
    assert "Pipeline" in scored_learners(result)
    assert "Pipeline" in result.diagnostics["verdict"]


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        (Ridge(), "task is classification"),
        (LogisticRegression, "Give an instance"),
        (object(), "Give an instance"),
        (LogisticRegression(C=-1), "cannot be trained"),
        ("LogisticRegression", "learner"),
    ],
    ids=["a regressor", "a class", "no estimator", "bad settings", "its name"],
)
def test_what_cannot_be_the_learner_is_refused(learner, cause):
    with pytest.raises(decoct.InputError, match=cause):
        quick(m=30, learner=learner)
