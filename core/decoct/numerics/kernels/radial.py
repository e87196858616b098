"""Kernels that depend on the distance alone, at one width or as a mixture of several."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from decoct.numerics.devices import coarse_matmul
from decoct.numerics.distances import squared_distances
from decoct.numerics.kernels.base import Kernel

LOG2_E = math.log2(math.e)  # torch.exp2 is several times faster than torch.exp


class Radial(Kernel):
    """k(a, b) = sum_i share_i * profile(|a - b|², width_i), with shares that sum to 1."""

    def __init__(self, widths: Sequence[float], shares: Sequence[float] | None = None, *, coarse: bool = False) -> None:
        shares = shares or [1.0] * len(widths)
        self.widths, self.shares, self.coarse = list(widths), [each / sum(shares) for each in shares], coarse

    @staticmethod
    @abstractmethod
    def profile(squared: Tensor, width: float) -> Tensor:
        """The kernel at these squared distances, as a new tensor."""

    @staticmethod
    @abstractmethod
    def slope(squared: Tensor, value: Tensor, width: float) -> tuple[Tensor, float]:
        """The profile's derivative by the squared distance, as a tensor times a number."""

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        with_slope = torch.is_grad_enabled() and (a.requires_grad or b.requires_grad)
        return _RadialTile.apply(a, b, self, with_slope)  # type: ignore[no-untyped-call]

    def diagonal(self, a: Tensor) -> Tensor:
        return a.new_ones(len(a))


class _RadialTile(torch.autograd.Function):
    """A radial kernel's matrix with its gradient by hand, which keeps one tile where autograd keeps a dozen."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, kernel: Radial, with_slope: bool) -> Tensor:
        squared = squared_distances(a, b, coarse=kernel.coarse)
        total = slopes = None
        for width, share in zip(kernel.widths, kernel.shares, strict=True):
            value = kernel.profile(squared, width)
            if with_slope:
                slope, factor = kernel.slope(squared, value, width)
                slopes = slope * (share * factor) if slopes is None else slopes.add_(slope, alpha=share * factor)
            if total is None:
                total = value if share == 1 else value.mul_(share)
            else:
                total.add_(value, alpha=share)
        ctx.save_for_backward(a, b, slopes)
        ctx.multiply = coarse_matmul if kernel.coarse else torch.matmul
        assert total is not None
        return total

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        a, b, slopes = ctx.saved_tensors
        pulls = upstream * slopes

        def gradient(own: Tensor, other: Tensor, pull: Tensor) -> Tensor:
            return 2 * (own * pull.sum(1, keepdim=True) - ctx.multiply(pull, other))

        wanted = ctx.needs_input_grad
        return gradient(a, b, pulls) if wanted[0] else None, gradient(b, a, pulls.T) if wanted[1] else None, None, None


class Gaussian(Radial):
    """exp(-r² / 2w²)."""

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        if len(self.widths) > 1 or self.coarse or a.requires_grad or b.requires_grad:
            return super().__call__(a, b)
        # With the constant folded into the rows, the tile is never copied.
        return squared_distances(a, b, -0.5 * LOG2_E / self.widths[0] ** 2).exp2_()

    @staticmethod
    def profile(squared: Tensor, width: float) -> Tensor:
        return (squared * (-0.5 * LOG2_E / width**2)).exp2_()

    @staticmethod
    def slope(squared: Tensor, value: Tensor, width: float) -> tuple[Tensor, float]:
        return value, -0.5 / width**2


class Laplace(Radial):
    """exp(-r / w)."""

    @staticmethod
    def profile(squared: Tensor, width: float) -> Tensor:
        return squared.sqrt().mul_(-LOG2_E / width).exp2_()

    @staticmethod
    def slope(squared: Tensor, value: Tensor, width: float) -> tuple[Tensor, float]:
        # The slope is infinite at distance 0, so it is capped within a hundredth of the width.
        return squared.clamp(min=(0.01 * width) ** 2).rsqrt_().mul_(value), -0.5 / width


class InverseMultiquadric(Radial):
    """(1 + r² / w²)^(-1/2)."""

    @staticmethod
    def profile(squared: Tensor, width: float) -> Tensor:
        return (squared / width**2).add_(1).rsqrt_()

    @staticmethod
    def slope(squared: Tensor, value: Tensor, width: float) -> tuple[Tensor, float]:
        return value**3, -0.5 / width**2
