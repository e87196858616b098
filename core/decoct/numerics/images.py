"""Flat images, whose numbers run over height, width and then channels."""

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from decoct.numerics.blocks import block_rows

Shape = tuple[int, int, int]  # height, width, channels

FITTED_PIXELS = 32 * 32  # convolutional networks see larger images shrunk to this, since time grows with the area


def fitting_size(shape: Shape, pixels: int = FITTED_PIXELS) -> Shape:
    """`shape`, shrunk in proportion to at most this many pixels."""
    height = min(pixels, max(1, round(shape[0] * min(1.0, pixels / (shape[0] * shape[1])) ** 0.5)))
    return height, min(shape[1], pixels // height), shape[2]


def shrunk(rows: Tensor, shape: Shape, size: Shape) -> Tensor:
    """Images of `shape`, at `size`."""
    if shape == size:
        return rows
    blocks = rows.view(-1, *shape).permute(0, 3, 1, 2).split(block_rows(rows.shape[1]))
    return torch.cat([adaptive_avg_pool2d(each, size[:2]).permute(0, 2, 3, 1).flatten(1) for each in blocks])


def channel_levels(rows: Tensor, size: Shape) -> tuple[Tensor, Tensor]:
    """Each channel's mean and deviation, repeated along a row."""
    deviation, mean = torch.std_mean(rows.reshape(-1, size[2]), 0, correction=0)
    return mean.repeat(size[0] * size[1]), deviation.clamp(min=1e-3).repeat(size[0] * size[1])
