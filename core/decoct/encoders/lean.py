"""Codecs in fewer bytes."""

import math
from copy import deepcopy

import torch
from torch import Tensor, nn

from decoct.encoders.cosines import cosine_codec
from decoct.encoders.interface import Codec, Network
from decoct.encoders.layers import Affine, Chain, Group, Rescale, run
from decoct.numerics.images import Shape, fitting_size
from decoct.numerics.rounding import rounded

FEWEST_ROUNDED = 256  # in a smaller tensor, rounding saves too little for the error, which does not average out
OFFSET_STEPS = 256  # an error in a vector of offsets is the same in every row


@torch.no_grad()
def with_rounded_weights(network: Network, steps: float) -> Network:
    network = deepcopy(network)
    for weights in () if isinstance(network, Rescale) else network.parameters():  # which gives the columns exactly
        if weights.numel() >= FEWEST_ROUNDED:
            weights.copy_(rounded(weights, steps if weights.ndim > 1 else OFFSET_STEPS))
    return network


@torch.no_grad()
def shift_outputs(network: nn.Module, shift: Tensor) -> None:
    """In place, where the network ends in an offset."""
    if isinstance(network, Group):
        shift_outputs(network.parts[-1 if isinstance(network, Chain) else 0], shift)
    elif isinstance(network, Affine | Rescale):
        (network.bias if isinstance(network, Affine) else network.shift).add_(shift)


def smooth_encoder(encoder: Affine, shape: Shape, count: int) -> Network:
    """Through the `count` lowest cosines of the images, so that its size no longer grows with theirs."""
    cosines = _cosines(encoder, shape, count).encoder
    weight = run(cosines, encoder.weight.T.contiguous()).T * math.prod(shape)
    return Chain(cosines, Affine.of(weight, encoder.bias))


def smooth_decoder(decoder: Affine, shape: Shape, count: int) -> Network:
    cosines = _cosines(decoder, shape, count)
    weight, bias = (run(cosines.encoder, each) for each in (decoder.weight, decoder.bias[None]))
    return Chain(Affine.of(weight, bias[0]), cosines.decoder)


def _cosines(like: Affine, shape: Shape, count: int) -> Codec:
    size = fitting_size(shape, 2 * count)  # the lowest frequencies fill a quarter of a circle within it
    return cosine_codec(shape, size, min(count, math.prod(size)), like.bias.device, grey=0.0, unit=1.0)
