"""The supervised encoder's network for images of any size and channel count."""

import math
from typing import Self

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from decoct.encoders.augmentation import erased, shifted
from decoct.encoders.supervised_layers import Backbone, Layer
from decoct.numerics.blocks import BLOCK_PIXELS
from decoct.numerics.distances import spread

MOST_PIXELS = 48 * 48  # larger images are shrunk to this, which bounds the time per image
SMALLEST_POOLED = 4  # a shorter side is not halved again
WHITENING_PATCHES = 2**16
WHITENING_FLOOR = 0.005  # of the pixels' variance; fainter directions are noise
MIRROR_WEIGHT = 0.3  # small, so that the head first learns what an image and its mirror image share
SHIFT = 1 / 16  # of the image's side
ERASED_SIDE = 0.4


def working_shape(height: int, width: int) -> tuple[int, int]:
    """The height and width at which the network sees an image."""
    factor = math.ceil(math.sqrt(height * width / MOST_PIXELS))
    return math.ceil(height / factor), math.ceil(width / factor)


class Convolution(Layer):
    """A 3 x 3 convolution, then max pooling by `pooling` (down, across)."""

    def __init__(self, inputs: int, outputs: int, pooling: tuple[int, int]) -> None:
        super().__init__(9 * inputs, outputs, nn.BatchNorm2d)
        self.pooling = pooling

    @torch.no_grad()
    def start(self, generator: Generator) -> None:
        """Starts by passing its inputs on, so that a deep network learns as quickly as a shallow one."""
        super().start(generator)
        passing = self.weight.view(len(self.weight), 9, -1)[: self.weight.shape[1] // 9]
        passing.zero_()[:, 4].fill_diagonal_(1)

    def mix(self, inputs: Tensor, weight: Tensor) -> Tensor:
        filters = weight.to(inputs.dtype).view(len(weight), 3, 3, -1).movedim(3, 1)
        maps = functional.conv2d(inputs, filters, padding=1)
        # Pooling first leaves a quarter of the numbers to normalise.
        return maps if self.pooling == (1, 1) else functional.max_pool2d(maps, self.pooling)


class Stem(Convolution):
    """A convolution of whitened patches, in which fine texture counts as much as brightness."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, (1, 1))
        self.whitening = nn.Buffer(torch.empty(9 * inputs, 9 * inputs))

    def start(self, generator: Generator) -> None:
        Layer.start(self, generator)

    def whiten(self, images: Tensor) -> None:
        """Takes the patches' covariance from images (n, height, width, channels) of mean 0 and variance 1."""
        patches = functional.pad(images, (0, 0, 1, 1, 1, 1)).unfold(1, 3, 1).unfold(2, 3, 1).movedim(3, 5)
        patches = patches.reshape(-1, len(self.whitening))
        variances, axes = torch.linalg.eigh((patches.T @ patches).double() / len(patches))
        self.whitening.copy_((axes / (variances.clamp(min=0) + WHITENING_FLOOR).sqrt()).T)

    def mix(self, inputs: Tensor, weight: Tensor) -> Tensor:
        return super().mix(inputs, weight @ self.whitening)


class ConvolutionalBackbone(Backbone):
    """A stem, then stages of convolutions that each begin by halving the image, then each channel's maximum.

    Half of the training images are mirrored. The features are given twice, the second time with a sign that says
    which way round the image was, so the head can tell a 2 from a mirrored 5 and mirroring never makes a label false.
    Once trained, an image's features are averaged with those of its mirror image.
    """

    def __init__(self, shape: list[int], size: list[int], stem: int, layers: list[list[int]], mirror: float) -> None:
        """Images of `shape` are seen at `size`. Each of `layers` is its channels, and its pooling down and across."""
        super().__init__(shape=shape, size=size, stem=stem, layers=layers, mirror=mirror)
        self.shape, self.size, self.mirror, self.width = shape, size, mirror, 2 * layers[-1][0]
        self.mean, self.scale = nn.Buffer(torch.empty(shape[2])), nn.Buffer(torch.empty(()))
        self.stem, self.layers, inputs = Stem(shape[2], stem), nn.Sequential(), stem
        for outputs, down, across in layers:
            self.layers.append(Convolution(inputs, outputs, (down, across)))
            inputs = outputs

    @classmethod
    def staged(cls, shape: tuple[int, int, int], stem: int, stages: list[list[int]]) -> Self:
        size, layers = working_shape(*shape[:2]), []
        for halvings, (first, *others) in enumerate(stages):
            layers.append([first, *(2 if side >> halvings >= SMALLEST_POOLED else 1 for side in size)])
            layers += [[each, 1, 1] for each in others]
        return cls(list(shape), list(size), stem, layers, MIRROR_WEIGHT)

    def start(self, rows: Tensor, generator: Generator) -> None:
        super().start(rows, generator)
        sample = rows[: max(1, WHITENING_PATCHES // math.prod(self.size))]
        pixels = self._shrunk(sample).flatten(0, 2)
        self.mean.copy_(pixels.mean(0))
        self.scale.copy_(1 / spread(pixels))
        self.stem.whiten(self._images(sample))

    def forward(self, rows: Tensor) -> Tensor:
        if torch.compiler.is_exporting():  # where the number of rows is not known
            return self._both_ways(rows)
        blocks = rows.split(BLOCK_PIXELS[rows.device.type] // math.prod(self.size))
        return torch.cat([self._both_ways(block) for block in blocks])

    def disturbed(self, rows: Tensor, strength: float, dtype: torch.dtype, generator: Generator) -> Tensor:
        images = self._images(rows).to(dtype)
        images = shifted(images, max(1, round(SHIFT * min(self.size))), strength, generator)
        images = erased(images, ERASED_SIDE, strength**2 / 2, generator)
        mirrored = torch.rand(len(rows), 1, generator=generator, device=rows.device) < 0.5
        return self._features(torch.where(mirrored[..., None, None], images.flip(2), images), 1.0 - 2 * mirrored)

    def _both_ways(self, rows: Tensor) -> Tensor:
        images = self._images(rows)
        return (self._features(images, 1.0) + self._features(images.flip(2), -1.0)) / 2

    def _features(self, images: Tensor, side: Tensor | float) -> Tensor:
        maps = self.layers(self.stem(images.movedim(3, 1)))  # channels stay last in memory, which is faster
        features = functional.max_pool2d(maps, maps.shape[2:]).flatten(1).float()
        return torch.cat([features, self.mirror * side * features], 1)

    def _images(self, rows: Tensor) -> Tensor:
        return (self._shrunk(rows) - self.mean) * self.scale

    def _shrunk(self, rows: Tensor) -> Tensor:
        images = rows.reshape(-1, *self.shape)
        factors = [math.ceil(given / kept) for given, kept in zip(self.shape, self.size, strict=False)]
        if factors == [1, 1]:
            return images
        return functional.avg_pool2d(images.movedim(3, 1), factors, ceil_mode=True).movedim(1, 3)
