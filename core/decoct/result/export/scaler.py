"""What arrays, images and tables share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from decoct.data.scaling import Scaling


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
        self.centre, self.scale, self.knee = constant(scaling.centre), constant(scaling.scale), scaling.knee

    def forward(self, values: Tensor) -> Tensor:
        return self._tails((values.double() - self.centre) / self.scale, torch.log1p).float()

    def inverse(self, numbers: Tensor) -> Tensor:
        return self._tails(numbers.double(), torch.expm1) * self.scale + self.centre

    def _tails(self, z: Tensor, bend: Callable[[Tensor], Tensor]) -> Tensor:
        if self.knee is None:
            return z
        return z.clamp(-self.knee, self.knee) + z.sign() * bend((z.abs() - self.knee).clamp(min=0))
