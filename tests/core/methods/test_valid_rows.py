import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import decoct


@pytest.fixture(scope="module")
def loans():
    rng, n = np.random.default_rng(0), 3000
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "income": rng.lognormal(10, 0.6, n).round(2),
            "home": rng.choice(["own", "rent", "family"], n, p=[0.5, 0.4, 0.1]),
            "region": rng.choice(list("ABCDEF"), n),
            "cards": np.where(rng.random(n) < 0.2, np.nan, rng.integers(0, 5, n)),
        }
    )
    odds = (frame.age - 45) / 8 + 3 * (frame.home == "own") - 2 * frame.region.isin(["A", "B"]) + rng.logistic(size=n)
    return frame.assign(paid=np.where(odds > 0, "yes", "no"))


def forest_accuracy(rows, test):
    both = pd.get_dummies(pd.concat([rows, test]).drop(columns="paid")).fillna(-1).astype(float)
    forest = RandomForestClassifier(30, random_state=0).fit(both[: len(rows)], rows.paid)
    return forest.score(both[len(rows) :], test.paid)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "ld"},
        {"method": "ld", "output": "rows"},
        {"method": "ld", "objective": "elbo"},
        {"method": "ld", "p": 8},
        {"method": "bdc"},
        {"method": "bdc", "output": "rows"},
    ],
    ids=str,
)
def test_the_points_are_exactly_the_valid_rows_that_are_downloaded(loans, options):
    result = decoct.distill(loans, label="paid", m=40, effort="low", evaluate=False, **options)
    rows = result.decoded
    assert list(rows) == list(loans)
    assert all(rows[name].dropna().isin(loans[name]).all() for name in ("age", "home", "region", "cards", "paid"))
    assert rows.income.between(loans.income.min(), loans.income.max()).all()
    np.testing.assert_allclose(result.encode(rows), result.points, atol=1e-4)
    assert result.diagnostics["copies"] == len(rows.merge(loans, on=list(loans)[:-1]))


def test_a_forest_gains_from_ld_rows(loans):
    train, test = loans[:2000], loans[2000:]
    rows = decoct.distill(train, label="paid", method="ld", m=40, evaluate=False).decoded
    random = np.mean([forest_accuracy(train.sample(40, random_state=seed), test) for seed in range(6)])
    assert forest_accuracy(rows, test) > random + 0.02


def test_bdc_rows_keep_the_categories_shares(loans):
    result = decoct.distill(loans, method="bdc", m=60)
    for name in ("home", "region", "paid"):
        ours, real = (each[name].value_counts(normalize=True) for each in (result.decoded, loans))
        assert (ours - real).abs().max() < 0.035
    assert result.diagnostics["dmmd"] < 0.35 * result.diagnostics["random"]["dmmd"]


def test_synthetic_rows_are_not_copies_even_of_a_small_table(loans):
    assert decoct.distill(loans[:400], method="bdc", m=60).diagnostics["copies"] <= 3
