"""Images of one depth keep their values. Where depths meet, one is converted so that white stays white."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from decoct.errors import InputError

Depth = Literal["8-bit", "16-bit", "floating-point"]

FULL_SCALES = (1, 2**8, 2**16)
MOST_DIMMING = 8  # 12 bits in 16 are 16 times dimmer than their type allows, and ordinary pictures 1 or 2


def depth_of(dtype: np.dtype[Any]) -> Depth:
    return "floating-point" if dtype.kind == "f" else "8-bit" if dtype == np.uint8 else "16-bit"


@dataclass(frozen=True)
class Levels:
    """The range of all the pixels of one depth."""

    depth: Depth
    low: float
    high: float
    example: str  # where such pixels are, for a message

    @property
    def full_scale(self) -> int:
        holding = (each for each in FULL_SCALES if self.high <= each)
        return 2**8 if self.depth == "8-bit" else next(holding, FULL_SCALES[-1])

    @property
    def brightness(self) -> float:
        return self.high / self.full_scale

    def factor_to(self, other: "Levels") -> float:
        """What these pixels are multiplied by to stand among `other`. Refuses where that would be a guess."""
        dim, bright = sorted((self, other), key=lambda each: each.brightness)
        white_is_unknown = dim.depth != "8-bit" and MOST_DIMMING * dim.brightness < bright.brightness
        if white_is_unknown or bright.brightness > 1 or min(self.low, other.low) < 0:
            raise InputError(
                f"{self.example} is among {self.depth} images with values from {self.low:g} to {self.high:g}, which "
                f"cannot be matched to the {other.depth} ones from {other.low:g} to {other.high:g} "
                f"({other.example}). Save all the images at one depth."
            )
        return other.full_scale / self.full_scale


def converted(pixels: np.ndarray, factor: float, dtype: np.dtype[Any]) -> np.ndarray:
    values = pixels * np.float32(factor)
    return (values if dtype.kind == "f" else values.clip(0, np.iinfo(dtype).max)).astype(dtype)
