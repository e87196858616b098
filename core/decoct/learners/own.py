"""The user's own scikit-learn style estimator or pipeline, as a learner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from decoct.errors import InputError
from decoct.learners.boosting import BOOSTING
from decoct.learners.learner import Learner, Setting
from decoct.tasks.task import Task

Form = Callable[[np.ndarray], Any]  # from a job's numbers to what the estimator takes


def check_estimator(estimator: Any) -> str:
    """Its name, if it can be copied, fitted and asked."""
    if isinstance(estimator, type) or not all(hasattr(estimator, each) for each in ("get_params", "fit", "predict")):
        raise InputError(
            f"learner={estimator!r:.80} is neither a learner's name nor an estimator. "
            "Give an instance with get_params, fit and predict, such as LogisticRegression()."
        )
    return type(estimator).__name__


def own_learner(
    estimator: Any, forms: list[Form], setting: Setting, x: np.ndarray, targets: np.ndarray
) -> tuple[Learner, Form]:
    """With the first of the `forms` in which it learns from these rows. Its cost is taken for boosting's."""
    from sklearn.base import is_classifier, is_regressor

    name, task = check_estimator(estimator), setting.task
    if hasattr(estimator, "__sklearn_tags__") and (is_classifier if task.has_quantities else is_regressor)(estimator):
        raise InputError(f"The task is {task.name}, and learner={name} is not made for that. Change learner or task.")
    if task.name == "multilabel" and _needs_several_labels(estimator):
        estimator = estimator.estimator
    faults = []
    for form in forms:
        learner = Learner(
            lambda setting, form=form: OwnModel(estimator, form, setting.task, setting.seed),  # type: ignore[misc]
            BOOSTING.seconds,
            gives_chances=hasattr(estimator, "predict_proba"),
            one_label_at_a_time=True,
        )
        try:
            learner.answers(setting, x, targets, x[:10])
        except Exception as error:  # the user's own code may raise anything
            faults.append(error)
        else:
            return learner, form
    raise InputError(f"learner={name} cannot be trained on {len(x):,} of these rows: {faults[0]}") from faults[0]


def _needs_several_labels(estimator: Any) -> bool:
    """As MultiOutputClassifier does, which wraps a classifier of one."""
    wraps = hasattr(estimator, "__sklearn_tags__") and hasattr(estimator, "estimator")
    return wraps and not estimator.__sklearn_tags__().target_tags.single_output


@dataclass
class OwnModel:
    """Takes a job's numbers and targets, and shows the estimator its user's own rows and labels."""

    estimator: Any
    form: Form
    task: Task
    seed: int

    def fit(self, x: np.ndarray, targets: np.ndarray) -> Self:
        from sklearn.base import clone

        copy = clone(self.estimator)
        unseeded = [
            name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None
        ]
        self._fitted = copy.set_params(**dict.fromkeys(unseeded, self.seed))
        labels = np.asarray(self.task.to_labels(targets.reshape(len(x), -1)))
        self._fitted.fit(self.form(x), labels)
        self._seen, self._shape = np.unique(targets), labels.shape[1:]
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.task.to_targets(np.asarray(self._fitted.predict(self.form(x))).reshape(len(x), *self._shape))

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        if hasattr(self._fitted, "decision_function"):
            return self._fitted.decision_function(self.form(x))
        return 1.0 * (self.predict(x) == self._seen)

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self._fitted.predict_proba(self.form(x))
