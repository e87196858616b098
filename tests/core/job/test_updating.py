"""`previous`, against the rows of all batches together."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

import decoct

QUICK = {"effort": "low", "evaluate": False}
STORED = Path(__file__).parents[2] / "stored"


def month(n, number):
    rng = np.random.default_rng(number)
    frame = pd.DataFrame({"id": np.arange(n) + 1000 * number, "size": rng.normal(3 * number, 1, n).round(2)})
    frame["age"], frame["shop"] = rng.integers(18, 80, n), rng.choice(["old", f"new {number}"], n)
    frame["day"] = pd.Timestamp(2020, 1 + number, 1) + pd.to_timedelta(rng.integers(28, size=n), "D")
    return frame.assign(y=np.where(frame["age"] + rng.normal(0, 5, n) > 50, f"kind {number}", "usual"))


@pytest.fixture(scope="module")
def first():
    return decoct.distill(month(600, 0), method="bdc", label="y", m=60, **QUICK)


def test_a_chain_through_compact_zip_stands_for_every_batch(first, tmp_path):
    batches, result = [month(600, 0), month(200, 1), month(400, 2)], first
    for batch in batches[1:]:
        batch.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
        previous = result.save(tmp_path / "set") / "compact.zip"
        result = decoct.distill(tmp_path / "new.csv", method="bdc", previous=previous, **QUICK)
    rows, every = result.decoded, pd.concat(batches)
    assert (list(rows), len(rows), result.diagnostics["rows"]) == (list(every), 60, 1200)
    assert rows["size"].mean() == pytest.approx(every["size"].mean(), abs=0.15)
    for name in ("shop", "y"):
        shares = [each[name].value_counts(normalize=True).to_dict() for each in (rows, every)]
        assert shares[0] == pytest.approx(shares[1], abs=0.04)
    assert rows["id"].isna().all()
    assert result.indices.min() >= 0 and result.indices.max() < 400
    manifest = (result.save(tmp_path / "set") / "manifest.json").read_text()
    assert len(json.loads(manifest)["options"]["previous"]) == 64 and str(tmp_path) not in manifest


def test_only_new_rows_are_scored_on(first):
    result = decoct.distill(month(50, 1), method="ld", previous=first, holdout=0.5, effort="low")
    assert 10 <= result.diagnostics["scores"]["test_rows"] <= 25
    assert "new rows only" in result.diagnostics["verdict"] and "from the new ones" in result.report


def test_a_class_keeps_its_weight_and_not_its_share_of_the_points():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1100, 3)), np.r_[np.arange(1000) < 100, np.zeros(100)].astype(int)
    balanced = decoct.distill(x[:1000], y[:1000], method="bdc", ipc=15, weight=np.full(1000, 2), **QUICK)
    result = decoct.distill(x[1000:], y[1000:], method="bdc", m=42, previous=balanced, **QUICK)
    assert np.bincount(result.labels).tolist() == [38, 4]  # 200 of 2,100


@pytest.mark.parametrize("method", ["bdc", "ld"])
def test_images_take_in_new_classes(method):
    x, y = load_digits(return_X_y=True)
    x, options = x.reshape(-1, 8, 8).astype(np.uint8), {"method": method, **QUICK}
    earlier = decoct.distill(x[y < 2], y[y < 2], ipc=4, **options)
    result = decoct.distill(x[y == 2], y[y == 2], previous=earlier, **options)
    assert (result.decoded.shape, result.decoded.dtype) == ((12, 8, 8), np.uint8)
    assert np.mean(result.predict(x[y < 3]) == y[y < 3]) > 0.9


def test_images_whose_pixels_are_all_kept_go_on_training_a_forest(handwritten):
    x, test, y, truth = handwritten
    images, result = x.reshape(-1, 8, 8).astype(np.uint8), None

    def accuracy(rows, labels):
        return RandomForestClassifier(50, random_state=0).fit(rows.reshape(-1, 64), labels).score(test, truth)

    for batch in np.array_split(np.arange(len(x)), 4):
        result = decoct.distill(images[batch], y[batch], method="ld", m=50, previous=result, **QUICK)
    forest = RandomForestClassifier(50, random_state=0).fit(result.points, result.labels)
    random = np.mean([accuracy(x[at : at + 50], y[at : at + 50]) for at in range(0, 200, 50)])
    assert min(forest.score(result.encode(test), truth), accuracy(result.decoded, result.labels)) > random


def test_an_arrays_columns_keep_their_roles():
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=(400, 3)), np.repeat([1, 3], 200), np.repeat([0, 1], 200)]
    earlier = decoct.distill(x[:200], method="bdc", label=-1, weight=3, ignore=0, m=20, **QUICK)
    result = decoct.distill(x[200:], method="bdc", previous=earlier, **QUICK)
    assert result.decoded.shape == (20, 3)
    assert result.decoded[:, -1].sum() == 15


def test_texts_keep_their_model():
    rng, words = np.random.default_rng(0), ["the", "cat", "dog", "good", "bad", "film", "red", "blue"]
    texts = [" ".join(rng.choice(words, 6)) for _ in range(120)]
    options = {"method": "bdc", **QUICK}
    earlier = decoct.distill(texts[:80], ["a"] * 80, m=6, model=str(STORED / "models" / "text"), **options)
    result = decoct.distill(texts[80:], ["b"] * 40, previous=earlier, **options)
    assert result.vectoriser.embedder.model == earlier.vectoriser.embedder.model
    old = result.decoded["text"].isin(earlier.decoded["text"])
    assert old.sum() == 4 and old.tolist() == (result.labels == "a").tolist() == (result.indices == -1).tolist()


def test_format_1_stands_for_the_rows_of_its_diagnostics():
    earlier = decoct.load(STORED / "0.1.0" / "array-whole" / "bundle.zip")
    labels = () if earlier.options["label"] is not None else (earlier.labels,)
    result = decoct.distill(earlier.decoded, *labels, method="bdc", previous=earlier, **QUICK)
    assert sum(result.origin.masses) == pytest.approx(earlier.diagnostics["rows"] + len(earlier.points), rel=1e-3)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda rows: rows.drop(columns="age"), {}, "lack the columns 'age'"),
        (lambda rows: rows.assign(tip=rows["size"]), {}, "have the columns 'tip'"),
        (lambda rows: rows.assign(size=rows["shop"]), {}, "'size' holds text in the new rows, and numbers"),
        (lambda rows: rows.drop(columns="y"), {}, "'y'"),
        (lambda rows: rows.assign(y=1), {}, "Spell them alike"),
        (pd.DataFrame.copy, {"label": "shop"}, "label of previous is 'y'"),
        (pd.DataFrame.copy, {"weight": "wait"}, "weight='wait' is not a column"),
        (pd.DataFrame.copy, {"output": "rows"}, "those of previous are synthetic"),
    ],
)
def test_rows_that_disagree_are_refused_by_name(first, change, options, words):
    with pytest.raises(decoct.InputError, match=words):
        decoct.distill(change(month(100, 1)), method="bdc", previous=first, **options, **QUICK)


@pytest.mark.parametrize("method", ["bdc", "ld"])
def test_new_rows_come_in_where_rules_tie_every_column(method):
    parts = np.random.default_rng(0).normal(size=(900, 2)) + np.repeat([0, 1, 2], 300)[:, None]
    table = pd.DataFrame({"a": parts[:, 0], "b": parts[:, 1], "sum": parts.sum(1), "y": np.arange(900) % 2})
    result = decoct.distill(table[:300], method="bdc", label="y", m=60, **QUICK)
    for batch in (table[300:600], table[600:]):
        result = decoct.distill(batch, method=method, previous=result, **QUICK)
    assert result.decoded.duplicated().mean() < 0.05
    assert result.decoded["sum"].mean() == pytest.approx(table["sum"].mean(), abs=0.15)
