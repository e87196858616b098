"""Several yes/no labels, against scikit-learn's classifiers and metrics."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier

import decoct

QUICK = {"effort": "low", "evaluate": False}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(1200, 5))
Y = X[:, :3] + RNG.normal(0, 0.5, (1200, 3)) > [0, 0.8, 2.6]  # the last is true of one row in a hundred


@pytest.mark.parametrize("method", ["bdc", "ld"])
def test_a_table_keeps_its_spellings_and_its_rare_label(method, tmp_path):
    table = pd.DataFrame(X, columns=list("abcde"))
    table = table.assign(red=np.where(Y[:, 0], "Yes", "No"), big=Y[:, 1], odd=Y[:, 2].astype(int))
    result = decoct.distill(table, method=method, label=["red", "big", "odd"], m=24, **QUICK)
    rows = result.decoded
    assert (set(rows["red"]), rows["big"].dtype, set(rows["odd"])) == ({"Yes", "No"}, bool, {0, 1})
    np.testing.assert_array_equal(result.labels, np.c_[rows["red"] == "Yes", rows["big"], rows["odd"] == 1])
    answers = decoct.load(result.save(tmp_path) / "compact.zip").predict(table)
    assert (answers.shape, answers.dtype) == (Y.shape, bool)
    assert np.mean(answers == Y) > 0.8
    updated = decoct.distill(table[:50], method="bdc", previous=result, **QUICK)
    assert set(updated.decoded["red"]) == {"Yes", "No"} and updated.labels.any(0).all()


def test_the_score_is_the_mean_auc_of_a_classifier_for_each_label():
    result = decoct.distill(X[:700], Y[:700].astype(int), method="ld", m=30, test=(X[700:], Y[700:]), effort="low")
    model = OneVsRestClassifier(LogisticRegression()).fit(result.encode(result.decoded), result.labels)
    scores = result.diagnostics["scores"]["learners"]["linear"]
    expected = roc_auc_score(Y[700:], model.predict_proba(result.encode(X[700:])))
    assert scores["distilled"] == pytest.approx(expected, abs=1e-3)
    assert scores["distilled"] > scores["random"]
    assert "a mean over the labels" in result.diagnostics["verdict"] and "OneVsRestClassifier" in result.report


def test_an_estimator_of_several_labels_can_be_the_learner():
    learner = MultiOutputClassifier(LogisticRegression())
    result = decoct.distill(X[:400], Y[:400], method="bdc", m=30, learner=learner, effort="low")
    assert result.diagnostics["scores"]["learners"]["MultiOutputClassifier"]["full"] > 0.85


def test_regression_is_still_there_for_the_asking():
    result = decoct.distill(X, Y, method="bdc", m=10, task="regression", **QUICK)
    assert result.predict(X).dtype.kind == "f"


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [(Y, {"ipc": 3}, "Give m"), (Y, {"metric": "r2"}, "auc"), (X, {"task": "multilabel"}, "yes/no")],
)
def test_options_that_do_not_apply_are_refused(y, options, words):
    with pytest.raises(decoct.InputError, match=words):
        decoct.distill(X, y, method="bdc", **options)
