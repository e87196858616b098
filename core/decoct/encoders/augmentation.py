"""Random changes to a batch of images (n, height, width, channels) that leave their labels true."""

import torch
from torch import Generator, Tensor


def shifted(images: Tensor, most: int, share: float, generator: Generator) -> Tensor:
    """A `share` of the images moved by up to `most` pixels each way. The edge's pixels fill the gap."""
    n, height, width, _ = images.shape
    device = images.device
    moves = torch.randint(-most, most + 1, (2, n, 1), generator=generator, device=device)
    moves *= _chosen(images, share, generator)[:, None]
    down = (torch.arange(height, device=device) + moves[0]).clamp(0, height - 1)
    across = (torch.arange(width, device=device) + moves[1]).clamp(0, width - 1)
    return images[torch.arange(n, device=device)[:, None, None], down[:, :, None], across[:, None, :]]


def erased(images: Tensor, side: float, share: float, generator: Generator) -> Tensor:
    """A `share` of the images with a box set to 0. The box's sides are the share `side` of the image's."""

    def band(length: int) -> Tensor:
        centres = torch.rand(len(images), 1, generator=generator, device=images.device)
        return ((torch.arange(length, device=images.device) + 0.5) / length - centres).abs() < side / 2

    box = band(images.shape[1])[:, :, None] & band(images.shape[2])[:, None, :]
    return images.masked_fill((box & _chosen(images, share, generator)[:, None, None])[..., None], 0)


def _chosen(images: Tensor, share: float, generator: Generator) -> Tensor:
    return torch.rand(len(images), generator=generator, device=images.device) < share
