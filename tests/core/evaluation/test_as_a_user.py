"""What the report says is what a user measures, with a learner of their own on the saved files."""

import zipfile
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, r2_score, recall_score, roc_auc_score

import decoct
from decoct.methods import METHODS

quick = partial(decoct.distill, effort="low")


def people(count, seed):
    """Income depends on a band of ages, and jumps at a rare kind of gain: steps that suit trees."""
    rng = np.random.default_rng(seed)
    age, hours, trade = rng.integers(18, 80, count), rng.integers(10, 70, count), rng.integers(6, size=count)
    gain = np.where(rng.random(count) < 0.1, rng.integers(1, 20, count) * 500, 0)
    odds = 2.0 * (abs(age - 45) < 12) + (hours - 40) / 12 + (trade % 3) + 4 * (gain > 5000) - 3
    rich = np.where(rng.logistic(size=count) < odds, "high", "low")
    return pd.DataFrame({"age": age, "hours": hours, "gain": gain, "trade": np.array([*"abcdef"])[trade], "y": rich})


def trips(count, seed):
    """Short trips over a month. Only those paid by card record a tip."""
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(30 * 86_400, size=count), "s")
    minutes, paid = rng.gamma(3, 4, count), rng.choice(["card", "cash"], count)
    fare = (3 + minutes * rng.uniform(0.8, 1.4, count)).round(2)
    tip = (fare * rng.uniform(0.1, 0.3, count) * (paid == "card")).round(2)
    end = start + pd.to_timedelta((60 * minutes).astype(int), "s")
    return pd.DataFrame({"start": start, "end": end, "paid": paid, "fare": fare, "y": tip})


def boosted(train, test):
    numbers = pd.get_dummies(pd.concat([train, test]).drop(columns="y")).astype("int64", errors="ignore")
    numbers["fare"] = pd.concat([train, test]).get("fare", 0)
    x, unseen = numbers[: len(train)], numbers[len(train) :]
    if train["y"].dtype.kind == "f":
        return r2_score(test["y"], HistGradientBoostingRegressor().fit(x, train["y"]).predict(unseen))
    return roc_auc_score(test["y"], HistGradientBoostingClassifier().fit(x, train["y"]).predict_proba(unseen)[:, 1])


@pytest.mark.parametrize(("table", "m", "within"), [(people, 1000, 0.01), (trips, 100, 0.04)])
def test_a_tables_boosting_scores_are_the_users_own(table, m, within, tmp_path):
    train, test = table(8000, 0), table(3000, 1)
    result = quick(train, label="y", method="ld", m=m, test=test)
    ours = boosted(pd.read_parquet(result.save(tmp_path) / "decoded.parquet"), test)
    random = np.mean([boosted(train.sample(m, random_state=each), test) for each in range(5)])
    said = result.diagnostics["scores"]["learners"]["boosting"]
    assert [said[each] for each in ("distilled", "random", "full")] == pytest.approx(
        [ours, random, boosted(train, test)], abs=within
    )
    assert said["full_rows"] == len(train)
    assert result.diagnostics["standing"] != "good" or ours > random - 2 * within


def test_a_set_that_misleads_its_learners_is_red_and_names_them(monkeypatch):
    def mislabelled(problem, tick, distil=METHODS["ld"].distil):
        found = distil(problem, tick)
        return replace(found, points=replace(found.points, targets=1 - found.points.targets))

    monkeypatch.setitem(METHODS, "ld", replace(METHODS["ld"], distil=mislabelled))
    figures = quick(people(4000, 0), label="y", method="ld", m=200).diagnostics
    assert figures["standing"] == "behind"
    assert "Random rows are better for boosting (" in figures["verdict"]


def test_points_are_called_points_and_their_pictures_are_scored_too(handwritten, tmp_path):
    x, test, y, truth = (15 * each.reshape(-1, 8, 8) if each.ndim == 2 else each for each in handwritten)
    x, test = x.astype(np.uint8), test.astype(np.uint8)
    result = quick(x, y, test=(test, truth), method="ld", ipc=5, encoder="supervised")
    with zipfile.ZipFile(result.save(tmp_path) / "images.zip") as archive:
        pictures = np.array([Image.open(archive.open(name)) for name in archive.namelist()]).reshape(-1, 64)
        labels = [int(name.partition("/")[0]) for name in archive.namelist()]
    forests = (RandomForestClassifier(20, random_state=seed).fit(pictures, labels) for seed in range(5))
    own = np.mean([forest.score(test.reshape(-1, 64), truth) for forest in forests])
    said, verdict = result.diagnostics["scores"]["decoded"], result.diagnostics["verdict"]
    assert said["distilled"] == pytest.approx(own, abs=0.07)
    assert "for training on the points, with new rows passed through encode" in verdict
    assert f"On the decoded points themselves, a forest scores {said['distilled']:.1%}" in verdict
    assert ("train on the points" in verdict) == (said["random"] - said["distilled"] > said["noise"])


def test_a_rare_class_is_scored_by_auc_beside_a_constant_guess():
    rng = np.random.default_rng(0)
    y = (rng.random(14_000) < 0.023).astype(int)
    x = rng.normal(size=(14_000, 6)) + 0.8 * y[:, None]
    result = quick(x[:10_000], y[:10_000], test=(x[10_000:], y[10_000:]), method="ld", m=256)
    scores, test, truth = result.diagnostics["scores"], result.encode(x[10_000:]), y[10_000:]
    model, said = LogisticRegression().fit(result.encode(result.decoded), result.labels), scores["learners"]["linear"]
    assert (scores["metric"], scores["constant"], scores["rarest_class"]) == ("auc", 0.5, "1")
    assert said["distilled"] == pytest.approx(roc_auc_score(truth, model.predict_proba(test)[:, 1]), abs=1e-3)
    assert said["log_loss"]["distilled"] == pytest.approx(log_loss(truth, model.predict_proba(test)), abs=1e-3)
    assert said["rare_recall"]["distilled"] == pytest.approx(recall_score(truth, model.predict(test)), abs=0.02)
    assert result.diagnostics["standing"] == "good"
    plain = quick(x, y, method="bdc", m=20, metric="accuracy", learner="linear").diagnostics
    assert plain["scores"]["constant"] == pytest.approx(0.977, abs=0.005)


def test_repeated_coin_flips_cannot_be_predicted():
    rng = np.random.default_rng(0)
    flips = pd.DataFrame(rng.normal(size=(400, 5))).assign(y=rng.integers(2, size=400))
    figures = quick(pd.concat([flips] * 50), label="y", method="ld", m=100, metric="accuracy").diagnostics
    assert figures["scores"]["independent_rows"] == pytest.approx(100, abs=2)
    assert figures["scores"]["predict"] < 0.65
    assert max(each["full"] for each in figures["scores"]["learners"].values()) < 0.65
    assert figures["standing"] != "good"


def test_a_small_tables_reported_size_is_all_that_must_be_kept(tmp_path):
    table = trips(5000, 0)
    result = quick(table, label="y", method="ld", m=50, evaluate=False)
    kept = (result.save(tmp_path / "all") / "compact.zip").rename(tmp_path / "compact.zip")
    assert kept.stat().st_size == result.diagnostics["bytes"]["output"] < 15_000
    pd.testing.assert_frame_equal(decoct.load(kept).decoded, result.decoded)
    np.testing.assert_array_equal(decoct.load(kept).predict(table), result.predict(table))


@pytest.mark.parametrize("output", ["synthetic", "rows"])
def test_trips_that_end_before_they_start_are_counted(output):
    result = quick(trips(20_000, 0), method="bdc", m=400, output=output)
    figures, sound = result.diagnostics, (result.decoded["start"] <= result.decoded["end"]).mean()
    rules = {each["rule"]: each for each in figures["realism"]["rules"]}
    assert rules["'start' is never after 'end'"]["distilled"] == pytest.approx(sound)
    assert sound > 0.98 or (figures["standing"] == "behind" and "do not pass for real rows" in figures["verdict"])
    assert output == "synthetic" or (figures["standing"], figures["realism"]["nearest"]["distilled"]) == ("good", 0)
    assert ") of 0," not in figures["verdict"]
