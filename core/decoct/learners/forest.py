"""A random forest."""

from typing import Any

import torch
from torch import Tensor

from decoct.learners.neighbours import soft_votes
from decoct.learners.stand_in import MOST_CLASSES, PointsAndBatch
from decoct.numerics.distances import squared_distances
from decoct.tasks.task import Task

TREES = 20
TREE_SHARPNESS = 1.5  # a leaf holds several points


def forest_model(task: Task, rows: int, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    if task.classes is None:
        return RandomForestRegressor(TREES, max_features="sqrt", random_state=seed)
    return RandomForestClassifier(TREES, random_state=seed) if task.outputs <= MOST_CLASSES else None


def random_tree(given: PointsAndBatch) -> Tensor:
    """A nearest neighbour on a random half of the columns, as in a tree. No column can then be left to chance."""
    draws = torch.rand(given.points.shape[1], generator=given.generator, device=given.points.device)
    mask = draws <= draws.amin().clamp(min=0.5)
    return soft_votes(given, squared_distances(given.batch * mask, given.points * mask), TREE_SHARPNESS)
