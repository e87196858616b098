"""Whether a table's decoded rows could pass for the data's own. An MMD at the usual widths sees little of this."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from threadpoolctl import threadpool_limits
from torch import Tensor

from decoct.data.coder import Heading
from decoct.evaluation.scores import CONFIDENCE
from decoct.numerics.distances import nearest
from decoct.progress import Tick
from decoct.rules.rule import Rule

REAL_ROWS = 10_000  # that the set is compared with
COMPARED_COLUMNS = 48  # of a wider table the first
COLUMN_DRAWS = 16
TOLD_ROWS = 1_000  # of the set, at most, for the classifier
FOLDS_TOLD = 3
NEAR_ROWS = 256


def measure_realism(
    real: np.ndarray, ours: np.ndarray, headings: list[Heading], found: list[Rule], seed: int, tick: Tick
) -> dict[str, Any]:
    """Compares the set's cells with those of shuffled `real` rows, in which the rules were `found`."""
    real, m, rng, some = real[:REAL_ROWS], len(ours), np.random.default_rng(seed), slice(COMPARED_COLUMNS)
    figures = {"columns": _column_errors(real, ours, headings[some], rng)}
    tick(0.3)
    rules = []
    for rule in found:
        usual, share = float(rule.kept(real).mean()), float(rule.kept(ours).mean())
        # Random rows would break it by chance too, and one stray row in a hundred is no broken rule.
        noise = 3 * (usual * (1 - usual) / m) ** 0.5 + 0.01
        rules.append({"rule": rule.words, "data": usual, "distilled": share, "noise": noise})
    figures["rules"] = sorted(rules, key=lambda each: each["distilled"] - each["data"])  # type: ignore[assignment]
    tick(0.6)
    return figures | _told_apart(real[:, some], rng.permutation(ours)[:TOLD_ROWS, some])


def _column_errors(
    real: np.ndarray, ours: np.ndarray, headings: list[Heading], rng: np.random.Generator
) -> dict[str, Any]:
    """Each column's largest gap from the data in the share of rows below a value, or in a category."""
    draws = [rng.integers(len(real), size=len(ours)) for _ in range(COLUMN_DRAWS)]
    errors = np.zeros((1 + COLUMN_DRAWS, len(headings)))
    for at, heading in enumerate(headings):
        values, codes = np.unique(np.r_[real[:, at], ours[:, at]], return_inverse=True)
        sets = codes[: len(real)], codes[len(real) :], *(codes[each] for each in draws)
        usual, *shares = (np.bincount(each, minlength=len(values)) / len(each) for each in sets)
        gaps = np.array(shares) - usual
        errors[:, at] = np.abs(gaps if heading.kind == "category" else gaps.cumsum(1)).max(1)
    # The real rows are a sample too, which a large set that matches all the data does not follow.
    found, random = errors[0], errors[1:] * (1 + len(ours) / len(real)) ** 0.5
    each = [
        {"name": heading.name, "distilled": a, "random": b}
        for heading, a, b in zip(headings, found.tolist(), random.mean(0).tolist(), strict=True)
    ]
    noise = CONFIDENCE * float(random.mean(1).std())
    return {"distilled": float(found.mean()), "random": float(random.mean()), "noise": noise, "each": each}


def _told_apart(real: np.ndarray, ours: np.ndarray) -> dict[str, Any]:
    """The AUC with which boosted trees tell the rows from real ones. At 0.5 they cannot."""
    real = real[: max(2 * len(ours), TOLD_ROWS)]
    if min(len(real), len(ours)) < 4 * FOLDS_TOLD:
        return {}
    x, y = np.r_[real, ours], np.arange(len(real) + len(ours)) >= len(real)
    x = np.where(np.isnan(x), np.nanmin(x, 0, initial=0) - 1, x)
    model = HistGradientBoostingClassifier(max_iter=40, learning_rate=0.2, max_leaf_nodes=15, min_samples_leaf=5)
    with threadpool_limits(1, "openmp"):
        chances = cross_val_predict(model, x, y, cv=FOLDS_TOLD, method="predict_proba")[:, 1]
    error = ((len(x) + 1) / (12 * len(real) * len(ours))) ** 0.5
    return {"told_apart": {"auc": float(roc_auc_score(y, chances)), "noise": max(0.1, 3 * error)}}


def median_gap(rows: Tensor, training: Tensor) -> float:
    """The median distance from some of these prepared rows to the nearest training row."""
    rows = rows[:: len(rows) // NEAR_ROWS + 1]
    return float((rows - training[nearest(rows, training)]).norm(dim=1).median())
