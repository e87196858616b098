"""The small networks that encoders are built from."""

from dataclasses import replace
from typing import Self

import torch
from torch import Tensor, nn

from decoct.encoders.interface import Codec, Network
from decoct.numerics.blocks import block_rows
from decoct.numerics.devices import large_empty
from decoct.numerics.distances import spread
from decoct.progress import Tick, silent


@torch.no_grad()
def run(network: nn.Module, rows: Tensor, tick: Tick = silent) -> Tensor:
    """`network` on any number of rows, a block at a time."""
    size, outputs = block_rows(rows.shape[1]), None
    for start in range(0, max(1, len(rows)), size):
        tick(start / max(1, len(rows)))
        block = network(rows[start : start + size])
        outputs = large_empty(block, len(rows), *block.shape[1:]) if outputs is None else outputs
        outputs[start : start + size] = block
    assert outputs is not None
    return outputs


class Affine(Network):
    """rows @ weight + bias."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs=inputs, outputs=outputs)
        self.weight, self.bias = nn.Parameter(torch.empty(inputs, outputs)), nn.Parameter(torch.empty(outputs))

    @classmethod
    def of(cls, weight: Tensor, bias: Tensor) -> Self:
        layer = cls(*weight.shape)
        layer.weight, layer.bias = (nn.Parameter(each.contiguous().clone(), False) for each in (weight, bias))
        return layer

    def forward(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.bias, rows, self.weight)


class Rescale(Network):
    """rows * scale + shift, with one scale for every column."""

    def __init__(self, width: int) -> None:
        super().__init__(width=width)
        self.scale, self.shift = nn.Parameter(torch.empty(())), nn.Parameter(torch.empty(width))

    @classmethod
    def of(cls, scale: Tensor, shift: Tensor) -> Self:
        layer = cls(len(shift))
        layer.scale, layer.shift = (nn.Parameter(each.clone(), False) for each in (scale, shift))
        return layer

    def forward(self, rows: Tensor) -> Tensor:
        return rows * self.scale + self.shift


class Group(Network):
    def __init__(self, *parts: Network) -> None:
        super().__init__()
        self.parts = nn.Sequential(*parts)
        self.eval()


class Chain(Group):
    """Networks one after another."""

    def forward(self, rows: Tensor) -> Tensor:
        return self.parts(rows)


class Sum(Group):
    """Two networks side by side, their outputs added."""

    def forward(self, rows: Tensor) -> Tensor:
        return self.parts[0](rows) + self.parts[1](rows)


def corrected(network: Network, correction: Affine) -> Network:
    """`network` plus `correction`, in no more bytes than before where the network is affine."""
    if isinstance(network, Affine):
        return Affine.of(network.weight + correction.weight, network.bias + correction.bias)
    return Sum(network, correction)


def rescaling(mean: Tensor, scale: Tensor) -> Codec:
    """The codec that subtracts `mean` and divides by `scale`."""
    return Codec(Rescale.of(1 / scale, -mean / scale), Rescale.of(scale, mean))


def standardised(codec: Codec, latents: Tensor) -> Codec:
    """`codec` with its latent space shifted and scaled, so that `latents` get mean 0 and a spread of 1."""
    outer = rescaling(latents.mean(0), spread(latents))
    return replace(codec, encoder=Chain(codec.encoder, outer.encoder), decoder=Chain(outer.decoder, codec.decoder))
