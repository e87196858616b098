import numpy as np
from sklearn.linear_model import LinearRegression

from decoct.methods.ld.balance import Balance


def test_swaps_bring_a_linear_fit_nearer_to_that_of_all_rows_and_respect_their_limits():
    rng, m = np.random.default_rng(0), 100
    x = rng.normal(size=(3000, 8)).astype(np.float32)
    y = x[:, :1] - x[:, 1:2] ** 2 + rng.normal(size=(3000, 1))
    answers, strata, movable = LinearRegression().fit(x, y).predict(x), np.arange(400) % 2, np.arange(m) >= 40
    chosen = Balance(x, answers, m).choose(np.arange(400), y[:400], strata, movable)

    def gap(rows):
        return np.mean((LinearRegression().fit(x[rows], y[rows]).predict(x) - answers) ** 2)

    assert gap(chosen) < 0.2 * gap(np.arange(m))
    assert len(set(chosen)) == m
    assert (chosen[:40] == np.arange(40)).all()
    assert (strata[chosen] == strata[:m]).all()


def test_moving_the_responses_mends_the_linear_fit_and_keeps_the_curve():
    x = np.random.default_rng(0).normal(size=(5000, 4)).astype(np.float32)
    y = x[:, :1] + x[:, 1:2] ** 2
    answers, rows = LinearRegression().fit(x, y).predict(x), np.flatnonzero(x[:, 1] > -0.3)[:600]
    moved = y[rows] - Balance(x, answers, 600).excess(rows, y[rows])
    before, after = (LinearRegression().fit(x[rows], each) for each in (y[rows], moved))
    assert np.mean((after.predict(x) - answers) ** 2) < 0.02 * np.mean((before.predict(x) - answers) ** 2)
    np.testing.assert_allclose(moved - after.predict(x[rows]), y[rows] - before.predict(x[rows]), atol=1e-3)
