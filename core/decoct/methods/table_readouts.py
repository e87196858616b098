"""Read-outs for tables, whose users also train trees and k-nearest neighbours on the decoded rows."""

import torch
from torch import Tensor

from decoct.methods.readouts import LOGIT_SCALE, VOTE_FLOOR, Lesson, differentiable_distances, ridge, soft_votes

NEIGHBOURS = 5
EDGE = 0.05  # how softly the fifth neighbour gives way to the sixth, as a share of their squared distance
TREE_COLUMNS = 0.28  # the share of the columns that one tree's path splits on
TREE_SHARPNESS = 3.0
ADDITIVE_RIDGE = 0.2


def five_neighbours(lesson: Lesson) -> Tensor:
    """The mean of the five nearest points' values."""
    nearest = lesson.squared.topk(min(NEIGHBOURS + 1, len(lesson.points)), largest=False).values
    edge = nearest[:, -2:].mean(1, keepdim=True)
    within = ((edge - lesson.squared) / (EDGE * edge.detach() + 1e-4 * lesson.energy)).sigmoid()
    return within @ lesson.values / within.sum(1, keepdim=True)


def random_tree(lesson: Lesson) -> Tensor:
    """A nearest neighbour on a few random columns, as in one tree of a forest. No column can then be left to chance."""
    draws = torch.rand(lesson.points.shape[1], generator=lesson.generator, device=lesson.points.device)
    mask = draws <= draws.amin().clamp(min=TREE_COLUMNS)
    votes = soft_votes(differentiable_distances(lesson.rows * mask, lesson.points * mask), lesson, TREE_SHARPNESS)
    return (votes + VOTE_FLOOR).log() / LOGIT_SCALE


def stumps(lesson: Lesson) -> Tensor:
    """Ridge regression on the splits: a sum of one-split trees, as boosting starts."""
    points, rows = lesson.splits
    centre, mean = points.mean(0), lesson.values.mean(0)
    points = points - centre
    gram = points @ points.T
    size = gram.diagonal().mean().detach() + 1e-6
    return (rows - centre) @ (points.T @ ridge(gram / size, lesson.values - mean, ADDITIVE_RIDGE)) / size + mean


def false_splits(lesson: Lesson, truth: Tensor) -> Tensor:
    """How far the splits' covariances with the labels, and their balance, are from those on the rows' `truth` (b, c).

    Boosted trees split on whatever separates so few points, so a split should look as good there as it really is.
    """
    points, rows = lesson.splits
    centre, mean = rows.mean(0), truth.mean(0)
    points, rows, truth = points - centre, rows - centre, truth - mean
    gaps = points.T @ (lesson.values - mean) / len(points) - rows.T @ truth / len(rows)
    total = gaps.square().sum() / (truth.square().sum(1).mean() + 1e-3) + points.mean(0).square().sum()
    return total / (rows.square().sum(1).mean() + 1e-6)
