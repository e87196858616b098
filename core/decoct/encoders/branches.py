"""The autoencoder's residual branches."""

from itertools import pairwise

import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import conv2d, conv_transpose2d, silu

from decoct.encoders.interface import Network

CHANNELS = 16  # after the first convolution; later ones have twice as many
COARSEST_SIDE = 8


class Branch(Network):
    """A residual branch, whose last layer starts at zero."""

    weights: nn.ParameterList
    biases: nn.ParameterList

    def make(self, shapes: list[tuple[int, ...]], outputs: list[int]) -> None:
        self.weights = nn.ParameterList(torch.empty(shape) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(count) for count in outputs)

    @torch.no_grad()
    def started(self, generator: Generator) -> "Branch":
        for weight, bias in zip(self.weights, self.biases, strict=True):
            weight.normal_(0, (2 * len(bias) / weight.numel()) ** 0.5, generator=generator)
        self.weights[-1].zero_()
        return self


class Perceptron(Branch):
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__(inputs=inputs, hidden=hidden, outputs=outputs)
        self.make([(inputs, hidden), (hidden, hidden), (hidden, outputs)], [hidden, hidden, outputs])

    def forward(self, rows: Tensor) -> Tensor:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            rows = torch.addmm(bias, silu(rows) if layer else rows, weight)
        return rows


def pyramid(height: int, width: int, channels: int) -> list[tuple[int, int, int]]:
    """The (channels, height, width) of an image and of each halving of it."""
    levels = [(channels, height, width)]
    while len(levels) == 1 or max(levels[-1][1:]) > COARSEST_SIDE:
        levels.append((CHANNELS * min(len(levels), 2), (levels[-1][1] + 1) // 2, (levels[-1][2] + 1) // 2))
    return levels


class Downward(Branch):
    """Flat images to p numbers, through strided convolutions."""

    def __init__(self, levels: list[tuple[int, int, int]], p: int) -> None:
        super().__init__(levels=levels, p=p)
        self.shape = (*levels[0][1:], levels[0][0])
        channels, last = [level[0] for level in levels], levels[-1][0] * levels[-1][1] * levels[-1][2]
        self.make([*((b, a, 3, 3) for a, b in pairwise(channels)), (last, p)], [*channels[1:], p])

    def forward(self, rows: Tensor) -> Tensor:
        maps = (2 * rows - 1).reshape(-1, *self.shape).permute(0, 3, 1, 2)
        for layer in range(len(self.weights) - 1):
            maps = silu(conv2d(maps, self.weights[layer], self.biases[layer], stride=2, padding=1))
        return torch.addmm(self.biases[-1], maps.permute(0, 2, 3, 1).flatten(1), self.weights[-1])


class Upward(Branch):
    """p numbers to flat images, through transposed convolutions."""

    def __init__(self, levels: list[tuple[int, int, int]], p: int) -> None:
        super().__init__(levels=levels, p=p)
        self.levels = levels[::-1]
        channels, first = [level[0] for level in self.levels], self.levels[0][0] * self.levels[0][1] * self.levels[0][2]
        self.make([(p, first), *((a, b, 4, 4) for a, b in pairwise(channels))], [first, *channels[1:]])

    def forward(self, rows: Tensor) -> Tensor:
        channels, height, width = self.levels[0]
        maps = torch.addmm(self.biases[0], rows, self.weights[0]).reshape(-1, height, width, channels).movedim(3, 1)
        for layer, (_, height, width) in enumerate(self.levels[1:], 1):
            maps = conv_transpose2d(silu(maps), self.weights[layer], self.biases[layer], stride=2, padding=1)
            maps = maps[:, :, :height, :width]
        return maps.permute(0, 2, 3, 1).flatten(1)
