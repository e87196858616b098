"""Labels in the user's values, to class positions or standardised responses, and back."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from decoct.errors import InputError
from decoct.options import Options, Task

MOST_AUTO_CLASSES = 30  # a column with more distinct whole numbers is a quantity


def _first(labels: np.ndarray) -> str:
    return f"{labels[:1].tolist()[0]!r:.60}"


@dataclass(frozen=True)
class Classes:
    """Classification: a target is a position in `values`."""

    values: np.ndarray  # sorted

    def to_numbers(self, labels: np.ndarray) -> np.ndarray:
        """(n,) positions. A label that is no class gets one past the last, which nothing predicts."""
        if (labels.dtype.kind in "OU") != (self.values.dtype.kind in "OU"):
            raise InputError(f"The labels look like {_first(self.values)}, but the test labels like {_first(labels)}.")
        positions = np.searchsorted(self.values, labels).clip(max=len(self.values) - 1)
        return np.where(self.values[positions] == labels, positions, len(self.values))

    def to_labels(self, numbers: np.ndarray) -> np.ndarray:
        return self.values[numbers]

    def to_json(self) -> dict[str, Any]:
        return {"task": "classification", "classes": self.values.tolist(), "dtype": self.values.dtype.str}


@dataclass(frozen=True)
class Responses:
    """Regression: targets are (n, t), standardised. Each statistic has the shape of one row's label."""

    mean: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> Self:
        values = labels.astype(np.float64)
        scale = values.std(0)
        return cls(*map(np.asarray, (values.mean(0), np.where(scale > 0, scale, 1.0), values.min(0), values.max(0))))

    def to_numbers(self, labels: np.ndarray) -> np.ndarray:
        if labels.dtype.kind not in "biuf" or labels.shape[1:] != self.mean.shape:
            raise InputError(
                f"Each test label should be {self.mean.size} number(s), but the first is {_first(labels)}."
            )
        return ((labels - self.mean) / self.scale).astype(np.float32).reshape(len(labels), -1)

    def to_units(self, numbers: np.ndarray) -> np.ndarray:
        return numbers.astype(np.float64).reshape(len(numbers), *self.mean.shape) * self.scale + self.mean

    def to_labels(self, numbers: np.ndarray) -> np.ndarray:
        return self.to_units(numbers).clip(self.low, self.high)

    def to_json(self) -> dict[str, Any]:
        return {"task": "regression", **{name: value.tolist() for name, value in vars(self).items()}}


Targets = Classes | Responses


def load_targets(saved: dict[str, Any]) -> Targets:
    if saved["task"] == "classification":
        return Classes(np.array(saved["classes"], saved["dtype"]))
    return Responses(*(np.array(saved[name]) for name in ("mean", "scale", "low", "high")))


def choose_task(labels: np.ndarray, from_column: bool, options: Options) -> Task:
    """The option `task`, settled and checked against the labels."""
    several, words = labels.ndim > 1, labels.dtype.kind not in "biuf"
    if options.task == "regression" or (several and options.task == "auto" and options.ipc is None):
        if words:
            raise InputError(f"Regression needs numbers as labels, but the first is {_first(labels)}. Give one label.")
        return "regression"
    if several:
        raise InputError(f"Classification needs one label per row, not {labels.shape[1]}. Give one label.")
    if options.task == "classification" or options.ipc is not None or words or labels.dtype.kind == "b":
        return "classification"
    if labels.dtype.kind != "f" and not from_column:
        return "classification"
    few_whole_numbers = (labels % 1 == 0).all() and len(np.unique(labels)) <= MOST_AUTO_CLASSES
    return "classification" if few_whole_numbers else "regression"


def find_classes(labels: np.ndarray) -> tuple[Classes, np.ndarray]:
    """The classes, and each row's position among them."""
    if labels.dtype.kind == "O":  # sorting Python strings is slow, so only the distinct ones are sorted
        values = sorted(set(labels))
        lookup = {value: position for position, value in enumerate(values)}
        return Classes(np.array(values)), np.fromiter(map(lookup.__getitem__, labels), np.int64, len(labels))
    classes = Classes(np.unique(labels))
    return classes, np.searchsorted(classes.values, labels)
