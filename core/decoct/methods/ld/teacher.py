"""The teacher: a strong model of all the rows. Its answers, and not the noisy labels, are what a set should teach."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from decoct.evaluation.plans import workload
from decoct.evaluation.scorer import Examples
from decoct.learners.boosting import affordable_bins, train_boosters, trees_per_round
from decoct.learners.learner import Setting
from decoct.learners.linear import LINEAR
from decoct.learners.parallel import Fits
from decoct.progress import Tick

BOOSTED = {"num_leaves": 48, "feature_fraction": 0.7, "min_data_in_leaf": 10, "reg_lambda": 1}
RANDOM_SPLITS = {"extra_trees": True, "feature_fraction": 1, "learning_rate": 0.15, "num_leaves": 64}
# A large set passes on a response's every error, so it pays to average more boosters. A class's label hides them.
OTHER_BUILDS: list[dict[str, Any]] = [
    {"reg_lambda": 20, "num_leaves": 64, "feature_fraction": 1, "feature_fraction_bynode": 0.5},
    {"linear_tree": True, "linear_lambda": 10, "num_leaves": 24},
]
MOST_TREES, SIMPLE_TREES, FOREST_TREES = 500, 100, 32
ROWS_PER_LEAF = 30  # of the set, for each leaf of a simple tree
BOOSTED_CELLS, QUICK_CELLS = 2**23, 2**20  # rows x width that a member learns from
TREE_CELLS = 2**21  # rows x continuous columns. Beyond it a tree takes long, so there are fewer, with longer steps.
QUICK_BINS = {"bin_construct_sample_cnt": 2**14}


@dataclass(frozen=True)
class Taught:
    """Answers (n, outputs): responses, or each class's probability."""

    best: np.ndarray
    aim: np.ndarray  # for a small set, those of trees as shallow as it can teach: to it, finer detail is noise
    linear: np.ndarray


def teach(
    setting: Setting,
    data: Examples,
    validation: Examples,
    asked: np.ndarray,
    work: float,
    fits: Fits,
    tick: Tick,
    *,
    small: bool,
) -> Taught:
    """Boosting, trees with random splits and a linear model, blended as suits the validation rows."""
    from scipy.optimize import nnls

    task, both = setting.task, np.r_[validation.x, asked]
    per_round, continuous = trees_per_round(task), workload(len(data.x), data.x, task).continuous
    bins = affordable_bins(continuous)

    def rows_for(cells: int) -> Examples:
        return _first_rows(setting, data, round(work * cells / max(16, data.x.shape[1])))

    def on(cells: int, member: Callable[..., np.ndarray]) -> Callable[[], np.ndarray]:
        rows = rows_for(cells)
        return partial(member, setting, rows.x, rows.targets, both)

    def boosted(cells: int, trees: int, **more: Any) -> Callable[[], np.ndarray]:
        rounds = max(1, min(trees, MOST_TREES // per_round))
        settings = BOOSTED | bins | {"n_estimators": rounds, "learning_rate": min(0.3, max(0.1, 20 / rounds))} | more
        if (share := work * TREE_CELLS / max(1, len(rows_for(cells).x) * continuous)) < 1:
            rate = min(0.3, settings["learning_rate"] / share**0.5)
            settings |= {"n_estimators": math.ceil(share * rounds), "learning_rate": rate} | QUICK_BINS
        return on(cells, partial(_boosted, settings=settings | {"seed": setting.seed % 2**31}, validation=validation))

    members = [
        boosted(BOOSTED_CELLS, MOST_TREES),
        *(
            boosted(BOOSTED_CELLS, MOST_TREES, **each)
            for each in OTHER_BUILDS
            if task.classes is None and per_round == 1 and not small
        ),
        # A forest's one tree serves every output.
        boosted(BOOSTED_CELLS, MOST_TREES, **RANDOM_SPLITS) if per_round == 1 else on(QUICK_CELLS // 2, _extra_trees),
        *[boosted(2 * QUICK_CELLS, SIMPLE_TREES, num_leaves=max(3, setting.m // (ROWS_PER_LEAF * per_round)))] * small,
        on(QUICK_CELLS, LINEAR.answers),
    ]
    tried, answers = np.split(np.array(fits.run(members, tick), np.float32), [len(validation.x)], 1)
    truth = task.values(torch.from_numpy(validation.targets)).numpy()
    shares = nnls(tried.reshape(len(members), -1).T, truth.ravel())[0] + 1e-6
    best = np.tensordot((shares / shares.sum()).astype(np.float32), answers, 1)
    return Taught(best, answers[-2] if small else best, answers[-1])


def _first_rows(setting: Setting, data: Examples, most: int) -> Examples:
    """With every class among them."""
    if setting.task.classes is None:
        return data[:most]
    return data[np.union1d(np.arange(min(most, len(data.x))), np.unique(data.targets, return_index=True)[1])]


def _boosted(
    setting: Setting,
    x: np.ndarray,
    targets: np.ndarray,
    asked: np.ndarray,
    *,
    settings: dict[str, Any],
    validation: Examples,
) -> np.ndarray:
    boosters = train_boosters(setting.task, x, targets, settings, (validation.x, validation.targets))
    found = np.column_stack([each.predict(asked, num_threads=1) for each in boosters])
    return np.c_[1 - found, found] if found.shape[1] < setting.task.outputs else found


def _extra_trees(setting: Setting, x: np.ndarray, targets: np.ndarray, asked: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    settings = {"n_estimators": FOREST_TREES, "min_samples_leaf": 2, "random_state": setting.seed}
    if setting.task.classes is None:
        return ExtraTreesRegressor(**settings, max_features=1 / 3).fit(x, targets).predict(asked)
    return ExtraTreesClassifier(**settings).fit(x, targets[:, 0]).predict_proba(asked)
