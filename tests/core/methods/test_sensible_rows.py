"""Synthetic rows keep the data's rules, match its columns, and copy nobody."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import decoct
from frames import rides

quick = partial(decoct.distill, effort="low", evaluate=False)
both_methods = pytest.mark.parametrize("method", ["ld", "bdc"])
JOBS = [("ld", "happy"), ("ld", "total"), ("ld", "tip"), ("bdc", "happy"), ("bdc", "total"), ("bdc", None)]


@cache
def distilled(method, label):
    return quick(rides(), label=label, method=method, m=150).decoded


@pytest.mark.parametrize(("method", "label"), JOBS)
def test_rows_keep_every_rule(method, label):
    rows, real = distilled(method, label), rides()
    assert (rows.start <= rows.end).all()
    np.testing.assert_allclose(rows.total, rows.fare + rows.tip + rows.toll, atol=1e-6)
    assert (rows.zone_name == rows.zone.map(dict(zip(real.zone, real.zone_name, strict=True)))).all()
    assert (rows.bracket == np.array(["young", "middle", "old"])[np.digitize(rows.age, [30, 60])]).all()
    assert (rows.hour == rows.start.dt.hour).all()
    assert not ((rows.paid == "cash") & (rows.receipt == "mail")).any()


@pytest.mark.parametrize(("method", "label"), JOBS)
def test_no_row_is_a_copy_or_has_an_identifier(method, label):
    rows, real = distilled(method, label), rides()
    assert rows.ride_id.isna().all()
    assert rows.merge(real, on=[each for each in real if each not in ("ride_id", label)]).empty


@pytest.mark.parametrize("label", ["happy", None])
def test_bdc_matches_a_spike_and_the_hours_better_than_random_rows(label):
    def errors(rows):
        spike = abs((rows.toll == 0).mean() - (real.toll == 0).mean())
        return np.array([spike, ks_2samp(rows.start.dt.hour, real.start.dt.hour, method="asymp").statistic])

    real = rides()
    random = np.mean([errors(real.sample(150, random_state=seed)) for seed in range(30)], axis=0)
    assert (errors(distilled("bdc", label)) < 0.6 * random).all()


@both_methods
def test_columns_that_are_all_tied_still_give_new_rows(method):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"net": rng.integers(100, 9000, 2000), "tax": rng.integers(100, 9000, 2000)})
    real["gross"] = real.net + real.tax
    rows = quick(real, label="gross", method=method, m=60).decoded
    assert (rows.gross == rows.net + rows.tax).all()
    assert rows.merge(real, on=["net", "tax"]).empty


@both_methods
def test_a_plain_array_keeps_its_rules_and_gives_no_copies(method):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 9, (2000, 6)) * [1, 2, 1, 1, 300, 1]
    x[:, 2], x[:, 3] = x[:, 0] + x[:, 1], x[:, 5] + rng.exponential(3, 2000)
    rows = quick(x, x[:, 0] + rng.normal(size=2000) > x[:, 5], method=method, m=60).decoded
    np.testing.assert_allclose(rows[:, 2], rows[:, 0] + rows[:, 1], rtol=1e-5)
    assert (rows[:, 5] <= rows[:, 3]).all()
    assert not np.isclose(rows[:, None], x, rtol=1e-5).all(2).any()


@pytest.mark.parametrize(
    "options", [{"method": "bdc"}, {"method": "ld"}, {"method": "ld", "objective": "elbo"}], ids=str
)
def test_pooled_rare_categories_come_back_as_many_real_values(options):
    rng = np.random.default_rng(0)
    shop = np.where(rng.random(2000) < 0.3, rng.integers(3, size=2000), rng.integers(400, size=2000))
    real = pd.DataFrame({"shop": [f"s{each}" for each in shop], "a": rng.normal(size=2000), "b": rng.random(2000)})
    shops = quick(real, real.a > real.b, m=80, **options).decoded.shop
    assert shops.isin(real.shop).all()
    assert shops[~shops.isin(["s0", "s1", "s2"])].value_counts().max() <= 6


def test_a_small_table_of_tied_measurements_is_not_copied():
    a, b = np.random.default_rng(0).normal(size=(2, 400))
    frame = pd.DataFrame({"a": a, "b": b, "total": a + b})
    rows = decoct.distill(frame, method="bdc", m=40, effort="low", evaluate=False).decoded
    assert len(rows.merge(frame)) == 0
    np.testing.assert_allclose(rows["a"] + rows["b"], rows["total"], atol=1e-6)
