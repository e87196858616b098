"""Many image files as one array: their common size and depth from the headers, and the pixels on demand."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np

from decoct.data.array_source import SMALLEST_SIDE, check_shape
from decoct.data.arrays import allocate
from decoct.data.formats.pictures import decoding
from decoct.data.formats.pictures.deep_pixels import pixel_type
from decoct.data.formats.pictures.depths import Depth, Levels, converted, depth_of
from decoct.data.image_preparation import ImagePreparation
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.errors import InputError
from decoct.options import ReadOptions

LONGEST_SIDE = 256  # larger pictures are shrunk: pretrained models see no more, and rows stay a workable width

Files = Callable[[], Iterator[tuple[str, IO[bytes]]]]
"""Starts a pass over the open files, each with the words that name it in a message."""


class Album:
    """`like` is the training data's preparation, whose size and depth these images then take."""

    def __init__(self, files: Files, options: ReadOptions, limits: Limits, like: Preparation | None) -> None:
        self._files, self._limits = files, limits
        self._like = like if isinstance(like, ImagePreparation) else None
        sizes, types, coloured, stacks = Counter[tuple[int, int]](), Counter[np.dtype[Any]](), False, 0
        for name, file in files():
            with decoding.opened(name, file, limits) as image:
                types[pixel_type(image)] += 1
                sizes[decoding.upright_size(image, file)] += 1
                coloured = coloured or decoding.is_coloured(image)
                stacks += image.format != "MPO" and getattr(image, "is_animated", False)  # MPO adds only previews
        if like is not None and like.image_shape is not None:
            size, coloured = like.image_shape[:2], like.image_shape[2] > 1
        else:
            size = (options.image_size, options.image_size) if options.image_size else _common_size(sizes)
        self.shape = (sizes.total(), *size, *([3] if coloured else []))
        # No file holds colours in the other types, so a set in colour could not be written back in them.
        usable = [each for each, _ in types.most_common() if each.kind == "u" or not coloured]
        self._depth = depth_of(self._like.dtype if self._like else usable[0])
        own = [each for each in types if depth_of(each) == self._depth]
        self._dtype = np.result_type(*own) if own else np.dtype("u1" if self._depth == "8-bit" else "f4")
        self._of_other_depth = types.total() - sum(types[each] for each in own)
        check_shape(self.shape, limits)
        limits.check("unpacked_bytes", math.prod(self.shape) * self._dtype.itemsize, "As pixels, the data")

        changes = {
            f"were resized and cropped to {size[1]} x {size[0]}. image_size sets another": sizes.total() - sizes[size],
            f"of another depth were converted to {self._depth} pixels": self._of_other_depth,
            "have several frames or pages, and only the first was read": stacks,
        }
        self.notes = [f"{count:,} images {change}." for change, count in changes.items() if count]

    def pixels(self) -> np.ndarray:
        factors = self._factors() if self._of_other_depth else {}
        x = allocate(self.shape, self._dtype)
        for row, (_, pixels) in enumerate(self._decoded()):
            if (depth := depth_of(pixels.dtype)) != self._depth:
                pixels = converted(pixels, factors[depth], self._dtype)
            x[row] = decoding.fitted(pixels, self.shape[1:])
        return x

    def images_at(self, rows: list[int]) -> Iterator[np.ndarray]:
        """In the files' order, each at its own depth."""
        return (decoding.fitted(pixels, self.shape[1:]) for _, pixels in self._decoded(set(rows)))

    def _decoded(self, only: set[int] | None = None) -> Iterator[tuple[str, np.ndarray]]:
        for row, (name, file) in enumerate(self._files()):
            if only is not None and row not in only:
                continue
            with decoding.opened(name, file, self._limits) as image:
                pixels = decoding.pixels_of(name, image, file, max(self.shape[1:3]))
            if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
                raise InputError(f"{name} has pixels that are NaN or infinite. Fill them, or remove the image.")
            yield name, pixels

    def _factors(self) -> dict[Depth, float]:
        """For each other depth, from a pass over all the pixels."""
        found: dict[Depth, Levels] = {}
        for name, pixels in self._decoded():
            depth, low, high = depth_of(pixels.dtype), float(pixels.min()), float(pixels.max())
            levels = found.get(depth, Levels(depth, low, high, name))
            found[depth] = replace(levels, low=min(levels.low, low), high=max(levels.high, high))
        like = self._like
        target = Levels(self._depth, like.low, like.high, "the training data") if like else found[self._depth]
        return {depth: levels.factor_to(target) for depth, levels in found.items() if depth != self._depth}


def _common_size(sizes: Counter[tuple[int, int]]) -> tuple[int, int]:
    height, width = (statistics.median_low(side) for side in zip(*sizes.elements(), strict=True))
    factor = min(1, LONGEST_SIDE / max(height, width))
    return max(round(height * factor), SMALLEST_SIDE), max(round(width * factor), SMALLEST_SIDE)
