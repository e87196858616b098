"""Regression: the targets, and their values, are standardised responses."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from torch import Tensor

from decoct.data.disclosure import carried_range
from decoct.data.labels import first_label
from decoct.errors import InputError
from decoct.numerics.distances import median_distance
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.radial import Gaussian
from decoct.tasks.task import Task

STATISTICS = ("mean", "scale", "low", "high")


@dataclass(frozen=True)
class Responses(Task):
    """Each statistic has the shape of one row's label."""

    name, mean_form, best_form = "regression", "responses", "responses"

    mean: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> Self:
        values = labels.astype(np.float64)
        scale = values.std(0)
        return cls(*map(np.asarray, (values.mean(0), np.where(scale > 0, scale, 1.0), values.min(0), values.max(0))))

    @property
    def outputs(self) -> int:
        return self.mean.size

    def to_targets(self, labels: np.ndarray) -> np.ndarray:
        if labels.dtype.kind not in "biuf" or labels.shape[1:] != self.mean.shape:
            raise InputError(
                f"Each of its labels should be {self.outputs} number(s), but the first is {first_label(labels)}."
            )
        return self.from_units(labels.reshape(len(labels), -1))

    def to_labels(self, targets: np.ndarray) -> np.ndarray:
        return self.to_units(targets).reshape(len(targets), *self.mean.shape).clip(self.low, self.high)

    def to_units(self, values: np.ndarray) -> np.ndarray:
        return values.astype(np.float64) * self.scale + self.mean

    def from_units(self, soft_labels: np.ndarray) -> np.ndarray:
        return ((soft_labels - self.mean) / self.scale).astype(np.float32)

    def disclosed(self, real: np.ndarray, shown: np.ndarray) -> Task:
        return Responses(self.mean, self.scale, *carried_range(self.low, self.high, real, shown))

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, **{name: getattr(self, name).tolist() for name in STATISTICS}}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(*(np.array(saved[name]) for name in STATISTICS))

    def label_kernel(self, targets: Tensor) -> Kernel:
        return Gaussian([median_distance(targets)])

    def narrowed(self, stride: int, targets: np.ndarray) -> tuple[Task, slice, np.ndarray]:
        return (
            Responses(*(getattr(self, name).ravel()[::stride] for name in STATISTICS)),
            slice(None),
            targets[:, ::stride],
        )
