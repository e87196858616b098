"""What every tool gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Found:
    rows: np.ndarray  # the set, in the input's own space
    size: int  # bytes that must be kept to use it
    labels: np.ndarray | None = None
    weights: np.ndarray | None = None  # None means equal
    points: np.ndarray | None = None  # the set in the tool's latent space, if it has one
    encode: Callable[[np.ndarray], np.ndarray] | None = None
    predict: Callable[[np.ndarray], np.ndarray] | None = None
    stages: dict[str, float] = field(default_factory=dict)
