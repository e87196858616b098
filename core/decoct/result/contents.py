"""All that a result holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from decoct.data.source import Raw
from decoct.encoders.interface import Codec
from decoct.encoders.vectoriser import Vectoriser
from decoct.learners.gaussian_process import Predictor
from decoct.result.report.exhibits import Exhibits
from decoct.tasks.task import SoftLabelForm, Task


@dataclass(frozen=True)
class Origin:
    """The data that a result came from, and how its rows were split."""

    sha256: str
    holdout: float
    split_seed: int
    grouped: bool  # whether some rows were kept on one side together
    # What the set stands for, with all that any earlier set stood for. Format 1 says neither.
    rows: int | None = None
    masses: Sequence[float] = ()  # the weight of each of the task's strata


@dataclass(eq=False, repr=False)
class Contents:
    """compact.zip has no weights, indices, diagnostics or page."""

    points: np.ndarray  # (m, p) float32, in the space that `encode` returns
    labels: np.ndarray | None  # each point's label, in the user's own values
    soft_labels: np.ndarray | None  # LD: the GP's posterior means at the points, (m, classes or responses)
    soft_label_form: SoftLabelForm | None
    weights: np.ndarray | None  # (m,) the share of the data's weight nearest to each point
    indices: np.ndarray | None  # (m,) the nearest real row to each point, or the chosen rows
    decoded: Raw  # the points in the input's own shape, units and range
    diagnostics: dict[str, Any]
    options: dict[str, Any]  # as resolved
    vectoriser: Vectoriser
    codec: Codec
    task: Task
    predictor: Predictor | None
    origin: Origin
    page: Exhibits | str | None  # the report, or the sample of real rows that it is drawn from when first asked for

    @property
    def classes(self) -> np.ndarray | None:
        """The sorted class values, in the order of the columns of `soft_labels`."""
        return self.task.classes
