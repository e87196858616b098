"""The real rows that the report draws beside the points."""

from dataclasses import dataclass

import numpy as np

from decoct.data.source import Raw


@dataclass(frozen=True)
class Preview:
    """A random sample of up to 2,000 real rows."""

    latents: np.ndarray  # (k, p) float32, in the space of the points
    labels: np.ndarray | None  # in the user's own values
    rows: Raw  # in the same form as `Result.decoded`; images need none
