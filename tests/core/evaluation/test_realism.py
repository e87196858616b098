import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from decoct.evaluation.realism import measure_realism
from decoct.progress import silent
from decoct.rules import find_rules
from frames import coder_of


def orders(count, seed):
    rng = np.random.default_rng(seed)
    town, price, tax = rng.integers(6, size=count), rng.uniform(5, 90, count), rng.uniform(0, 40, count)
    placed = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=count), "D")
    return pd.DataFrame(
        {"town": np.array([*"abcdef"])[town], "land": np.where(town < 2, "north", "south"), "price": price, "tax": tax}
        | {"total": price + tax, "placed": placed, "sent": placed + pd.to_timedelta(rng.integers(5, size=count), "D")}
    )


def realism(real, ours):
    coder = coder_of(real)
    cells = coder.read(real)
    return measure_realism(cells, coder.read(ours), coder.headings, find_rules(cells, coder.headings), 0, silent)


def test_real_rows_pass_and_the_datas_rules_are_found():
    found = realism(orders(5000, 0), orders(300, 1))
    assert {each["rule"] for each in found["rules"]} >= {
        "'town' determines 'land'",
        "'total' is the sum of 'price', 'tax'",
        "'placed' is never after 'sent'",
    }
    assert all(each["data"] - each["distilled"] <= each["noise"] for each in found["rules"])
    assert found["told_apart"]["auc"] == pytest.approx(0.5, abs=found["told_apart"]["noise"])
    assert found["columns"]["distilled"] - found["columns"]["random"] < found["columns"]["noise"]


def test_real_values_in_impossible_combinations_do_not():
    real, rng = orders(5000, 0), np.random.default_rng(0)
    mixed = orders(300, 1).apply(lambda column: rng.permutation(column.to_numpy()))
    found = realism(real, mixed)
    kept = {each["rule"]: each["distilled"] for each in found["rules"]}
    assert kept["'town' determines 'land'"] == pytest.approx(((mixed.town < "c") == (mixed.land == "north")).mean())
    assert found["told_apart"]["auc"] > 0.9
    errors = {each["name"]: each["distilled"] for each in found["columns"]["each"]}
    assert errors["price"] == pytest.approx(ks_2samp(real["price"], mixed["price"]).statistic)
    weekdays = ks_2samp(real.sent.dt.day_of_week, mixed.sent.dt.day_of_week)
    assert errors["weekday of sent"] == pytest.approx(weekdays.statistic)


def test_independent_columns_have_no_rules():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.c_[rng.normal(size=(5000, 6)) + np.arange(6) * 5, rng.integers(5, size=(5000, 6))])
    assert realism(table, table[:100])["rules"] == []
