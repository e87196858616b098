"""Boosted trees, which split on whatever separates so few points."""

from typing import Any

import torch
from torch import Tensor

from decoct.learners.learner import Learner, Setting, Workload
from decoct.learners.stand_in import TINY, PointsAndBatch

ROUNDS = 100
SPLITS = 128  # drawn anew in each step
SPLIT_SOFTNESS = 0.1  # of a column's standard deviation


def boosting_model(setting: Setting) -> Any:
    """LightGBM's defaults. LightGBM itself crashes beside torch on macOS, where each loads its own OpenMP."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.multioutput import MultiOutputRegressor

    rounds = _rounds(setting.task.outputs)
    settings = {
        "max_iter": rounds,
        "learning_rate": min(0.3, 10 / rounds),
        "early_stopping": False,
        "random_state": setting.seed,
    }
    if setting.task.classes is None:
        return MultiOutputRegressor(HistGradientBoostingRegressor(**settings))
    return HistGradientBoostingClassifier(**settings, l2_regularization=float(rounds < ROUNDS))


def _rounds(outputs: int) -> int:
    """Each output takes a tree of its own in every round, so many outputs get fewer and longer rounds."""
    return min(ROUNDS, 3 * ROUNDS // outputs)


def _boosting_seconds(work: Workload) -> float:
    trees, leaves = _rounds(work.outputs) * (work.outputs if work.outputs > 2 else 1), min(31, work.rows / 20)
    return trees * (leaves * (work.width + 100) / 4e6 + work.rows * (work.width + 30) / 3e8 + work.tests / 2e7)


BOOSTING = Learner(boosting_model, _boosting_seconds, {"classification": 32, "regression": 2}, share=4)


def false_splits(given: PointsAndBatch, truth: Tensor) -> Tensor:
    """How far random splits' balance, and their covariance with the labels, are from those on the batch's `truth`."""
    width = given.points.shape[1]
    draws = torch.randperm(max(width, SPLITS), generator=given.generator, device=truth.device)[:SPLITS]
    # Picking by a product keeps the gradient's sums in a fixed order, which repeated indices would not.
    picks = (torch.arange(width, device=truth.device)[:, None] == draws % width).float()
    points, rows = given.points @ picks, given.batch @ picks
    thresholds = rows.gather(0, draws[None] % len(rows))
    softness = SPLIT_SOFTNESS * (rows.var(0) + given.energy / width).sqrt()  # or a rare category would be a cliff
    points, rows = (((each - thresholds) / softness).sigmoid() for each in (points, rows))
    centre, mean = rows.mean(0), truth.mean(0)
    points, rows, truth = points - centre, rows - centre, truth - mean
    gaps = points.T @ (given.values - mean) / len(points) - rows.T @ truth / len(rows)
    mismatch = gaps.square().sum() / (truth.square().sum(1).mean() + TINY) + points.mean(0).square().sum()
    return mismatch / (rows.square().sum(1).mean() + TINY)
