"""The rows that the report draws."""

from dataclasses import dataclass

import numpy as np

from decoct.data.source import Raw


@dataclass(frozen=True)
class Exhibits:
    """The points, or a random sample of real rows to draw them beside."""

    latents: np.ndarray  # (k, p) float32
    labels: np.ndarray | None  # in the user's own values
    rows: Raw  # as in `Result.decoded`. Images are (k, height, width, channels) in 0..1, and real ones are left out.
    distinct: np.ndarray | None = None  # a mask of the `rows` that are no further copy of a weighted row
