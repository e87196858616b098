"""What arrays, images and tables share."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from decoct.data.scaling import KNEE, Scaling


def constant(values: Any, dtype: type[np.generic] = np.float64) -> Tensor:
    return nn.Buffer(torch.from_numpy(np.asarray(values).astype(dtype)))


def in_type(values: Tensor, dtype: np.dtype[Any]) -> Tensor:
    """`values` in the input's own type, rounded rather than cut off."""
    rounded = values.round() if values.is_floating_point() and dtype.kind != "f" else values
    return rounded.to(torch.from_numpy(np.empty(0, dtype)).dtype)


class Scaler(nn.Module):
    """`Scaling`, in float64 so that a large offset costs no precision."""

    def __init__(self, scaling: Scaling) -> None:
        super().__init__()
        self.centre, self.scale, self.soft_tails = constant(scaling.centre), constant(scaling.scale), scaling.soft_tails

    def forward(self, values: Tensor) -> Tensor:
        z = (values.double() - self.centre) / self.scale
        return (z.clamp(-KNEE, KNEE) + z.sign() * _past_knee(z).log1p() if self.soft_tails else z).float()

    def inverse(self, numbers: Tensor) -> Tensor:
        z = numbers.double()
        return (
            z.clamp(-KNEE, KNEE) + z.sign() * _past_knee(z).expm1() if self.soft_tails else z
        ) * self.scale + self.centre


def _past_knee(z: Tensor) -> Tensor:
    return (z.abs() - KNEE).clamp(min=0)
