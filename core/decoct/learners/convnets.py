"""Small convolutional networks as functions of their weights, so that a new one costs only random numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Generator, Tensor
from torch.nn.functional import avg_pool2d, conv2d, max_pool2d

from decoct.numerics.blocks import BLOCK_PIXELS
from decoct.numerics.images import Shape
from decoct.tasks.task import Task

MOMENTUM, DECAY = 0.9, 5e-4  # as in the field's standard protocol
RESPONSE_GAIN = 4.0  # SGD at the usual rates is stable up to about twice this


class _NormalisedBlock(torch.autograd.Function):
    """Instance normalisation, ReLU and average pooling. In one piece, a network takes half the time on a CPU."""

    @staticmethod
    def forward(context: Any, maps: Tensor) -> Tensor:
        centred = maps.detach().sub_(maps.mean((2, 3), keepdim=True))  # no convolution's gradient needs its output
        spare = centred.square()
        gains = (spare.mean((2, 3), keepdim=True) + 1e-5).rsqrt()
        pooled = avg_pool2d(torch.clamp(centred, min=0, out=spare), 2).mul_(gains)
        context.save_for_backward(centred, gains, pooled)
        return pooled

    @staticmethod
    def backward(context: Any, slope: Tensor) -> Tensor:
        centred, gains, pooled = context.saved_tensors
        back = torch.ops.aten.avg_pool2d_backward(slope * gains, centred, 2, 2, 0, False, True, None)
        torch.ops.aten.threshold_backward.grad_input(back, centred, 0, grad_input=back)
        through_gains = (slope * pooled).sum((2, 3), keepdim=True) * gains.square() / centred[0, 0].numel()
        return back.sub_(back.mean((2, 3), keepdim=True)).addcmul_(centred, through_gains, value=-1)


_normalise: Callable[[Tensor], Tensor] = _NormalisedBlock.apply


@dataclass(frozen=True)
class Build:
    """Blocks of a convolution, ReLU and pooling, and then one linear layer. Small images get the last blocks only."""

    size: Shape
    widths: tuple[int, ...]
    normalised: bool = True  # the field's usual network, or else a plain one with max pooling

    @property
    def blocks(self) -> int:
        return min(len(self.widths), max(1, round(math.log2(max(self.size[:2]) / 4))))

    @property
    def _padding(self) -> list[int]:
        """The first block's, which lets every pooling take all of its map."""
        return [1 + (-side % 2**self.blocks + 1) // 2 for side in self.size[:2]]

    def fresh(self, outputs: int, generator: Generator) -> list[Tensor]:
        """Weights as torch draws them. The last is the linear layer's."""
        widths = self.size[2], *self.widths[-self.blocks :]
        places = math.prod(math.ceil(side / 2**self.blocks) for side in self.size[:2])
        shapes = [*((after, 3, 3, before) for before, after in pairwise(widths)), (outputs, widths[-1] * places)]
        drawn = (torch.empty(each, device=generator.device).uniform_(-1, 1, generator=generator) for each in shapes)
        return [each / each[0].numel() ** 0.5 for each in drawn]

    def features(self, weights: list[Tensor], images: Tensor) -> Tensor:
        """What the linear layer sees of flat images, a block of them at a time."""
        most = max(1, BLOCK_PIXELS[images.device.type] // (2 * self.size[0] * self.size[1]))
        return torch.cat([self._features(weights, each) for each in images.split(most)])

    def _features(self, weights: list[Tensor], images: Tensor) -> Tensor:
        maps = images.view(-1, *self.size).permute(0, 3, 1, 2)
        for block, kernels in enumerate(weights[:-1]):
            maps = conv2d(maps, kernels.permute(0, 3, 1, 2), padding=1 if block else self._padding)
            maps = maps.contiguous(memory_format=torch.channels_last)
            maps = _normalise(maps) if self.normalised else max_pool2d(maps, 2).relu()
        return maps.permute(0, 2, 3, 1).flatten(1)

    def outputs(self, weights: list[Tensor], images: Tensor, task: Task) -> Tensor:
        """Logits, or responses. A squared error's curvature has no bound, so those are read from shorter features."""
        outputs = self.features(weights, images) @ weights[-1].T
        return outputs if task.classes is not None else outputs * (RESPONSE_GAIN / weights[-1].shape[1] ** 0.5)

    def train(
        self, weights: list[Tensor], speeds: list[Tensor], images: Tensor, values: Tensor, task: Task, rate: float
    ) -> None:
        """One step of SGD with momentum, in place."""
        with torch.enable_grad():
            leaves = [each.detach().requires_grad_() for each in weights]
            slopes = torch.autograd.grad(task.loss(self.outputs(leaves, images.detach(), task), values), leaves)
        for weight, speed, slope in zip(weights, speeds, slopes, strict=True):
            weight.sub_(speed.mul_(MOMENTUM).add_(slope).add_(weight, alpha=DECAY), alpha=rate)
