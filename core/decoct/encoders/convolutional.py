"""The supervised encoder's network for images of any size and channel count."""

import math

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from decoct.encoders.augmentation import erased, shifted
from decoct.encoders.layers import spread
from decoct.encoders.supervised_layers import Features, Layer

MOST_PIXELS = 48 * 48  # larger images are shrunk to this, which bounds the time per image
BLOCK_PIXELS = 2**16  # encoded at once, so that their maps stay in the cache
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


class ConvolutionalFeatures(Features):
    """A stem, then stages of convolutions that each begin by halving the image, then each channel's maximum.

    Half of the training images are mirrored. The features are given twice, the second time with a sign that says
    which way round the image was, so the head can tell a 2 from a mirrored 5 and mirroring never makes a label false.
    Once trained, an image's features are averaged with those of its mirror image.
    """

    def __init__(self, shape: list[int], stem: int, stages: list[list[int]]) -> None:
        super().__init__(shape=shape, stem=stem, stages=stages)
        self.shape, self.width = shape, 2 * stages[-1][-1]
        self.size = working_shape(*shape[:2])
        self.mean, self.scale = nn.Buffer(torch.empty(shape[2])), nn.Buffer(torch.empty(()))
        self.stem, self.layers = Stem(shape[2], stem), nn.Sequential()
        (height, width), inputs = self.size, stem
        for stage in stages:
            pooling = (2 if height >= SMALLEST_POOLED else 1, 2 if width >= SMALLEST_POOLED else 1)
            height, width = height // pooling[0], width // pooling[1]
            for outputs in stage:
                self.layers.append(Convolution(inputs, outputs, pooling))
                inputs, pooling = outputs, (1, 1)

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
        return torch.cat([self._both_ways(block) for block in rows.split(BLOCK_PIXELS // math.prod(self.size))])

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
        return torch.cat([features, MIRROR_WEIGHT * side * features], 1)

    def _images(self, rows: Tensor) -> Tensor:
        return (self._shrunk(rows) - self.mean) * self.scale

    def _shrunk(self, rows: Tensor) -> Tensor:
        images = rows.reshape(-1, *self.shape)
        factors = [math.ceil(given / kept) for given, kept in zip(self.shape, self.size, strict=False)]
        if factors == [1, 1]:
            return images
        return functional.avg_pool2d(images.movedim(3, 1), factors, ceil_mode=True).movedim(1, 3)
