"""Boosted trees: LightGBM at its defaults."""

from types import ModuleType
from typing import Any

import numpy as np

from decoct.errors import InputError
from decoct.learners.learner import Learner, Setting, Workload
from decoct.tasks.task import Task

ROUNDS = 100
PATIENCE = 15
USUAL_BINS, MOST_BINS = 255, 2**12  # for a column, and for all together
# Fits run side by side. On macOS a second thread would also crash, since LightGBM and torch each load an OpenMP.
ALWAYS = {"num_threads": 1, "verbose": -1, "force_col_wise": True}


def load_lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "LightGBM cannot load OpenMP. Install it: brew install libomp, or apt install libgomp1."
        ) from error
    return lightgbm


def boosting_settings(outputs: int) -> dict[str, Any]:
    """Each output takes a tree of its own in every round, so many outputs get fewer and longer rounds."""
    rounds = max(1, min(ROUNDS, 5 * ROUNDS // outputs))
    return {"n_estimators": rounds, "learning_rate": min(0.3, 10 / rounds), "reg_lambda": float(rounds < ROUNDS)}


def affordable_bins(continuous: int) -> dict[str, int]:
    """For a booster that need not be the default one. On many continuous columns it spends its time on their bins."""
    return {"max_bin": max(15, min(USUAL_BINS, MOST_BINS // max(1, continuous)))}


def trees_per_round(task: Task) -> int:
    return 1 if task.classes is not None and task.outputs == 2 else task.outputs


def train_boosters(
    task: Task,
    x: np.ndarray,
    targets: np.ndarray,
    settings: dict[str, Any],
    validation: tuple[np.ndarray, np.ndarray] | None = None,
) -> list[Any]:
    """One for all classes, or one for each response. Each stops early if the `validation` rows' loss does not fall."""
    lightgbm, boosters = load_lightgbm(), []
    many = {"objective": "multiclass", "num_class": task.outputs} if task.outputs > 2 else {"objective": "binary"}
    settings = ALWAYS | ({"objective": "l2"} if task.classes is None else many) | settings
    settings |= {"early_stopping_round": PATIENCE if validation else 0}
    rounds, given = settings.pop("n_estimators"), [(x, targets), *([validation] if validation else [])]
    for at in range(targets.shape[1]):
        rows, *held = (lightgbm.Dataset(a, np.ascontiguousarray(b[:, at])) for a, b in given)
        boosters.append(lightgbm.train(settings, rows, rounds, held))
    return boosters


def boosting_model(setting: Setting) -> Any:
    from sklearn.multioutput import MultiOutputRegressor

    lightgbm, settings = load_lightgbm(), ALWAYS | boosting_settings(setting.task.outputs)
    if setting.task.classes is None:
        return MultiOutputRegressor(lightgbm.LGBMRegressor(**settings))
    return lightgbm.LGBMClassifier(**settings)


def _boosting_seconds(work: Workload) -> float:
    trees = boosting_settings(work.outputs)["n_estimators"] * (work.outputs if work.outputs > 2 else 1)
    columns, leaves = work.continuous + (work.width - work.continuous) / 8, min(31, work.rows / 20)
    return trees * (leaves * (columns + 2) / 1e6 + work.rows * (columns + 15) / 1.6e8 + work.tests * (leaves + 8) / 4e8)


BOOSTING = Learner(
    boosting_model,
    _boosting_seconds,
    {"classification": 32, "regression": 2, "multilabel": 8},
    share=3,
    one_label_at_a_time=True,
)
