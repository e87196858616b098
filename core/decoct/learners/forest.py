"""A random forest."""

from typing import Any

from decoct.learners.learner import Learner, Setting, Workload

TREES = 20  # a fifth of the usual, which scores a little lower on every set alike


def forest_model(setting: Setting) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = RandomForestRegressor if setting.task.classes is None else RandomForestClassifier
    return forest(TREES, max_features="sqrt", random_state=setting.seed)


def _forest_seconds(work: Workload) -> float:
    return work.rows * (work.width + 6 * work.continuous) / work.width**0.5 * (1 + work.outputs / 30) / 6e5


FOREST = Learner(forest_model, _forest_seconds, {"classification": 64, "regression": 16, "multilabel": 64}, share=2)
