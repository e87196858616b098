"""The small networks that encoders are built from."""

from dataclasses import replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from decoct.encoders.interface import Codec, Network
from decoct.progress import Tick, silent

BLOCK_NUMBERS = 2**20  # inputs per call of a network, which keeps its activations small


def blueprint(network: Network) -> dict[str, Any]:
    """The JSON from which `build` makes the same network."""
    return {"kind": type(network).__name__, "config": network.config}


def build(plan: dict[str, Any]) -> Network:
    """The network of a `blueprint`, without its weights."""
    return Network.kinds[plan["kind"]](**plan["config"])


@torch.no_grad()
def run(network: nn.Module, rows: Tensor, tick: Tick = silent) -> Tensor:
    """`network` on any number of rows, a block at a time."""
    blocks, outputs = rows.split(max(1, BLOCK_NUMBERS // rows.shape[1])), []
    for number, block in enumerate(blocks):
        tick(number / len(blocks))
        outputs.append(network(block))
    return torch.cat(outputs)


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


class _Group(Network):
    def __init__(self, parts: list[dict[str, Any]]) -> None:
        super().__init__(parts=parts)
        self.parts = nn.Sequential(*map(build, parts))

    @classmethod
    def of(cls, *networks: Network) -> Self:
        group = cls([])
        group.config, group.parts = {"parts": [blueprint(each) for each in networks]}, nn.Sequential(*networks)
        return group.eval()


class Chain(_Group):
    """Networks one after another."""

    def forward(self, rows: Tensor) -> Tensor:
        return self.parts(rows)


class Sum(_Group):
    """Two networks side by side, their outputs added."""

    def forward(self, rows: Tensor) -> Tensor:
        return self.parts[0](rows) + self.parts[1](rows)


def corrected(network: Network, correction: Affine) -> Network:
    """`network` plus `correction`, in no more bytes than before where the network is affine."""
    if isinstance(network, Affine):
        return Affine.of(network.weight + correction.weight, network.bias + correction.bias)
    return Sum.of(network, correction)


def spread(rows: Tensor) -> Tensor:
    """The root of the columns' mean variance, or 1 where all rows are the same."""
    deviation = (rows - rows.mean(0)).square().mean().sqrt()
    return torch.where(deviation > 1e-12, deviation, 1.0)


def rescaling(mean: Tensor, scale: Tensor) -> Codec:
    """The codec that subtracts `mean` and divides by `scale`."""
    return Codec(Rescale.of(1 / scale, -mean / scale), Rescale.of(scale, mean))


def standardised(codec: Codec, latents: Tensor) -> Codec:
    """`codec` with its latent space shifted and scaled, so that `latents` get mean 0 and a spread of 1."""
    outer = rescaling(latents.mean(0), spread(latents))
    return replace(
        codec, encoder=Chain.of(codec.encoder, outer.encoder), decoder=Chain.of(outer.decoder, codec.decoder)
    )
