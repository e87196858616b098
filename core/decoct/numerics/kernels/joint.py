"""Kernels on labelled rows. A labelled row is its numbers, followed by its class position or its responses."""

import torch
from torch import Tensor

from decoct.numerics.kernels.base import Kernel

OTHER_CLASS = 0.2  # above 0, so that one class's points also make up for the errors of the others


class SameClass(Kernel):
    """1 within a class and `OTHER_CLASS` between classes: a Gaussian kernel on one-hot labels."""

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        return (a.detach() - b.detach().T).abs_().clamp_(max=1).mul_(OTHER_CLASS - 1).add_(1)


class Joint(Kernel):
    """k((x, y), (x', y')) = k_x(x, x') * k_y(y, y'), where x is the first `width` numbers of a row."""

    def __init__(self, on_rows: Kernel, on_labels: Kernel, width: int) -> None:
        self.on_rows, self.on_labels, self.width = on_rows, on_labels, width

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        cut = self.width
        return self.on_rows(a[:, :cut], b[:, :cut]) * self.on_labels(a[:, cut:], b[:, cut:])


def with_labels(rows: Tensor, targets: Tensor) -> Tensor:
    """Rows as `Joint` takes them."""
    return torch.cat([rows, targets], 1) if targets.shape[1] else rows
