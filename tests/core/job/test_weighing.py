"""Sample weights, against weighted means, scikit-learn's weighted metrics and repeated rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import decoct
from decoct.job.weighing import count_copies

QUICK = {"effort": "low", "evaluate": False}


def people(n, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    frame["town"], frame["y"] = rng.choice(["north", "south"], n), frame["a"] + rng.normal(size=n) > 0
    return frame.assign(w=np.where(frame["town"] == "north", 4.0, 1.0) * np.where(frame["y"], 2, 1))


def test_whole_weights_give_the_repeated_rows():
    rng = np.random.default_rng(0)
    weights, strata = rng.integers(1, 6, 500), rng.integers(3, size=500)
    assert count_copies(0.3 * weights, strata, np.array([5, 5, 5]), 10_000, rng).tolist() == weights.tolist()


@pytest.mark.parametrize("output", ["synthetic", "rows"])
def test_a_table_has_the_weighted_shares(output):
    table = people(600)
    result = decoct.distill(table, method="bdc", label="y", weight="w", m=100, output=output, **QUICK)
    for share in (lambda rows: rows["town"] == "north", lambda rows: rows["y"]):
        assert share(result.decoded).mean() == pytest.approx(np.average(share(table), weights=table["w"]), abs=0.03)
    assert not result.decoded.duplicated().any()
    assert result.diagnostics["copies"] == (100 if output == "rows" else 0)  # a heavy row is still one person's


@pytest.mark.parametrize("method", ["bdc", "ld"])
def test_real_rows_differ_though_one_holds_nearly_all_the_weight(method):
    table = people(200)
    table.loc[0, "w"] = 1e9
    result = decoct.distill(table, method=method, label="y", weight="w", m=20, output="rows", holdout=0, **QUICK)
    assert len(set(result.indices)) == 20
    assert 0 in result.indices


@pytest.mark.parametrize("form", [pd.DataFrame.copy, lambda rows: rows[list("abc")].to_numpy()], ids=["table", "array"])
def test_rows_of_no_weight_and_equal_weights_change_nothing(form):
    table, options = people(300).drop(columns="w"), {"method": "bdc", "m": 12, **QUICK}
    strays = people(40, seed=1).drop(columns="w").assign(a=1e6, town="elsewhere")
    plain = decoct.distill(form(table), **options)
    weighted = decoct.distill(form(pd.concat([strays, table])), weight=[0] * 40 + [2.5] * 300, **options)
    np.testing.assert_array_equal(weighted.points, plain.points)
    np.testing.assert_array_equal(weighted.indices, plain.indices + 40)


@pytest.mark.parametrize("n", [400, 3000])
def test_the_points_weights_and_the_distance_are_weighted(n):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 3))
    weights = np.exp(x[:, 0])
    result = decoct.distill(x, method="bdc", m=8, weight=weights, **QUICK)
    shares, latents, d = weights / weights.sum(), result.encode(x), result.diagnostics
    np.testing.assert_allclose(result.decoded.mean(0), shares @ x, atol=0.1)
    np.testing.assert_allclose(result.weights, np.bincount(cdist(latents, result.points).argmin(1), shares), atol=1e-3)
    both, signed = np.r_[latents, result.points], np.r_[shares, np.full(8, -1 / 8)]
    exact = (signed @ np.exp(-cdist(both, both, "sqeuclidean") / (2 * d["bandwidth"]["latent"] ** 2)) @ signed) ** 0.5
    assert d["emmd"] == pytest.approx(exact, abs=1e-4 + 3 * d["uncertainty"]["emmd"])


def test_scores_are_scikit_learns_weighted_ones():
    train, test = people(500), people(400, seed=1)
    result = decoct.distill(train, method="ld", label="y", weight="w", m=20, test=test, learner="linear", effort="low")
    scores = result.diagnostics["scores"]["learners"]["linear"]

    def score(rows, weights=None):
        model = LogisticRegression().fit(result.encode(rows), rows["y"], weights)
        return roc_auc_score(test["y"], model.decision_function(result.encode(test)), sample_weight=test["w"])

    assert scores["distilled"] == pytest.approx(score(result.decoded), abs=1e-3)
    assert scores["full"] == pytest.approx(score(train, train["w"] / train["w"].mean()), abs=1e-3)
    assert scores["full_rows"] == 500
    assert "Rows count by their weights" in result.report


def test_a_heavy_rows_rare_value_is_not_passed_on():
    table = people(400)
    table.loc[0, ["town", "w"]] = "Nowhere", 25.0
    result = decoct.distill(table, method="bdc", label="y", weight="w", m=4, holdout=0, **QUICK)
    assert "Nowhere" not in result.report + str(result.vectoriser.preparation.to_json())
