"""A smooth term for trees, which split on whatever separates so few points."""

import torch
from torch import Tensor

from decoct.learners.stand_in import TINY, PointsAndBatch

SPLITS = 128  # drawn anew in each step
SPLIT_SOFTNESS = 0.1  # of a column's standard deviation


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
