"""Images as sums of cosines: a basis that is smooth, and costs no bytes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from decoct.encoders.interface import Codec, Network, Training
from decoct.encoders.layers import run
from decoct.errors import InputError
from decoct.numerics.distances import head, spread
from decoct.numerics.images import Shape, fitting_size

MOST_COSINES = 1_536  # by default: all of a fitted image's brightness, and its colour at half the resolution
LARGEST_SIZE = 2**20
COLOUR_COARSENESS = 2.0  # as for the eye, colour needs half the resolution that brightness does


def _cosines(length: int, count: int) -> np.ndarray:
    """(count, length): the first rows of the DCT-II, each with a mean square of 1."""
    waves = np.cos(np.pi / length * (np.arange(length) + 0.5) * np.arange(count)[:, None])
    return (waves * np.where(np.arange(count)[:, None], 2**0.5, 1)).astype(np.float32)


class _Cosines(Network):
    """The p lowest frequencies of an image of `size`, at the resolution of `shape`, around the level `grey`."""

    down: Tensor
    across: Tensor
    colours: Tensor
    kept: Tensor

    def __init__(self, shape: Shape, size: Shape, p: int, grey: float, unit: float, coarseness: float) -> None:
        super().__init__(shape=list(shape), size=list(size), p=p, grey=grey, unit=unit, coarseness=coarseness)
        self.shape, self.size, self.grey, self.unit = shape, size, grey, unit
        if np.less(shape, size).any() or math.prod(size) > LARGEST_SIZE:  # as only a damaged manifest can say
            raise ValueError(f"images of {shape} have no cosines of {size}")
        down, across, colour = np.indices(size)
        squared = (down * size[1]) ** 2 + (across * size[0]) ** 2
        order = np.argsort(squared * np.where(colour, coarseness**2, 1), axis=None, kind="stable")
        bases = dict(zip(("down", "across", "colours"), map(_cosines, shape, size), strict=True))
        for name, values in (bases | {"kept": order[:p]}).items():
            self.register_buffer(name, torch.from_numpy(values), persistent=False)


class ToCosines(_Cosines):
    def forward(self, rows: Tensor) -> Tensor:
        height, width, channels = self.shape
        lines = self.down @ (rows - self.grey).view(-1, height, width * channels)
        waves = lines.view(-1, width, channels).transpose(1, 2).reshape(-1, width) @ self.across.T
        waves = waves.view(-1, channels, self.size[1]).transpose(1, 2).reshape(-1, channels) @ self.colours.T
        return waves.view(-1, math.prod(self.size))[:, self.kept] / (self.unit * math.prod(self.shape))


class FromCosines(_Cosines):
    def forward(self, latents: Tensor) -> Tensor:
        height, width, channels = self.shape
        waves = latents.new_zeros(latents.shape[0], math.prod(self.size)).index_copy(1, self.kept, latents * self.unit)
        waves = (waves.view(-1, channels) @ self.colours).view(-1, self.size[1], channels).transpose(1, 2)
        lines = (waves.reshape(-1, self.size[1]) @ self.across).view(-1, channels, width).transpose(1, 2)
        images = self.down.T @ lines.reshape(-1, self.size[0], width * channels)
        return images.view(-1, height * width * channels) + self.grey

    def smaller(self) -> "FromCosines":
        """The same images, at `size`."""
        config: dict[str, Any] = self.config | {"shape": self.size}
        return FromCosines(**config).to(self.kept.device)


def fit_cosines(training: Training, p: int | None) -> Codec:
    """The codec for images that are fitted for a convolutional network, at the resolution that it sees them in."""
    assert training.image_shape is not None
    shape, size, rows = training.image_shape, fitting_size(training.image_shape), head(training.rows)
    if p is not None and p > math.prod(size):
        raise InputError(f"p={p:,} is more than the {math.prod(size):,} numbers in a fitted image. Ask for fewer.")
    p, grey = p or min(MOST_COSINES, math.prod(size)), float(rows.mean())
    unit = float(spread(run(cosine_codec(shape, size, p, rows.device, grey, 1.0).encoder, rows)))
    smaller = f"The images were fitted and scored at {size[0]} x {size[1]} pixels, and enlarged smoothly."
    return replace(cosine_codec(shape, size, p, rows.device, grey, unit), notes=[smaller] * (size != shape))


def cosine_codec(shape: Shape, size: Shape, p: int, device: torch.device, grey: float, unit: float) -> Codec:
    """A latent is the amplitude of its cosine, in units of `unit`."""
    layout = shape, size, p, grey, unit, COLOUR_COARSENESS
    return Codec(ToCosines(*layout).to(device), FromCosines(*layout).to(device), balanced=True)
