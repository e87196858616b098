"""What the supervised encoder's networks share, and the network for rows that are not images."""

from itertools import pairwise

import torch
from torch import Generator, Tensor, nn

from decoct.encoders.interface import Network


class Layer(nn.Module):
    """Weights, batch normalisation and ReLU.

    The weights are a matrix (outputs, inputs) in a convolution too, since that is what the optimiser works on.
    """

    def __init__(self, inputs: int, outputs: int, norm: type[nn.BatchNorm1d | nn.BatchNorm2d]) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.norm = norm(outputs, momentum=0.2)  # quick enough to follow a run of a hundred steps
        self.norm.weight.requires_grad_(False)  # the next layer's weights can do the same

    @torch.no_grad()
    def start(self, generator: Generator) -> None:
        self.weight.normal_(0, (3 * self.weight.shape[1]) ** -0.5, generator=generator)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.norm(self.mix(inputs, self.weight)).relu_()

    def mix(self, inputs: Tensor, weight: Tensor) -> Tensor:
        return nn.functional.linear(inputs, weight.to(inputs.dtype))


class Backbone(Network):
    """Maps rows to `width` features that a linear head can read the labels from."""

    width: int

    def start(self, rows: Tensor, generator: Generator) -> None:
        """Sets the first weights, given a sample of the rows."""
        for layer in self.modules():
            if isinstance(layer, Layer):
                layer.start(generator)

    def disturbed(self, rows: Tensor, strength: float, dtype: torch.dtype, generator: Generator) -> Tensor:
        """The features for a training step, computed in `dtype`, under noise of a `strength` from 0 to 1."""
        raise NotImplementedError


class DenseBackbone(Backbone):
    """A multilayer perceptron."""

    MOST_DROPOUT = 0.3

    def __init__(self, widths: list[int]) -> None:
        super().__init__(widths=widths)
        self.width = widths[-1]
        self.layers = nn.ModuleList(Layer(*pair, nn.BatchNorm1d) for pair in pairwise(widths))

    def forward(self, rows: Tensor) -> Tensor:
        for layer in self.layers:
            rows = layer(rows)
        return rows

    def disturbed(self, rows: Tensor, strength: float, dtype: torch.dtype, generator: Generator) -> Tensor:
        # The rows stay float32 up to the first normalisation: three digits would blur a column's finer steps.
        kept = 1 - strength * self.MOST_DROPOUT
        for layer in self.layers:
            rows = layer(rows)
            rows = (rows * (torch.rand(rows.shape, generator=generator, device=rows.device) < kept) / kept).to(dtype)
        return rows.float()
