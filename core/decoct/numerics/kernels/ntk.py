"""The neural tangent kernel of a two-layer ReLU network."""

import math
from typing import Any

import torch
from torch import Tensor

from decoct.numerics.distances import head
from decoct.numerics.kernels.base import Kernel

SMALLEST_SINE = 0.01  # the slope is infinite at cosine 1, so it is capped within this angle


class NTK(Kernel):
    """|a| |b| (sin t + 2 (pi - t) cos t) / pi, where t is the angle between a and b.

    Each row first gets `bias` as one more input. Without it the kernel cannot tell a row from its multiples.
    """

    def __init__(self, bias: float = 0.0) -> None:
        self.bias = bias

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        a, b = (torch.nn.functional.pad(rows, (0, 1), value=self.bias) for rows in (a, b))
        return _TangentTile.apply(a, b)  # type: ignore[no-untyped-call]

    def diagonal(self, a: Tensor) -> Tensor:
        return 2 * (a.square().sum(-1) + self.bias**2)


def scaled_ntk(latents: Tensor) -> NTK:
    """The NTK that LD and `predict` use, whose bias is one more input of the usual size."""
    return NTK(float(head(latents).square().mean().sqrt()) or 1.0)


class _TangentTile(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Tensor:
        length_a, length_b = (rows.norm(dim=1, keepdim=True).clamp_(min=1e-12) for rows in (a, b))
        unit_a, unit_b = a / length_a, b / length_b
        cosine = (unit_a @ unit_b.T).clamp_(-1, 1)
        sine, opening = cosine.square().neg_().add_(1).sqrt_(), cosine.acos().mul_(-2).add_(2 * math.pi)
        ctx.save_for_backward(unit_a, unit_b, length_a, length_b, cosine, sine, opening)
        return torch.addcmul(sine, cosine, opening).mul_(length_a / math.pi).mul_(length_b.T)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor | None]:
        unit_a, unit_b, length_a, length_b, cosine, sine, opening = ctx.saved_tensors
        cotangent = cosine / sine.clamp(min=SMALLEST_SINE)
        # d k / d a = |b| (across * b / |b| + along * a / |a|) / pi
        across = (opening + cotangent).mul_(upstream)
        along = torch.addcmul(sine, cosine, cotangent, value=-1).mul_(upstream)
        wanted = ctx.needs_input_grad
        return (
            (across @ (length_b * unit_b) + (along @ length_b) * unit_a) / math.pi if wanted[0] else None,
            (across.T @ (length_a * unit_a) + (along.T @ length_a) * unit_b) / math.pi if wanted[1] else None,
        )
