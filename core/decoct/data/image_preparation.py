"""Images to flat rows in 0..1 and back."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from decoct.data.array_preparation import cast, column_ranges
from decoct.data.array_source import ArraySource, image_layout
from decoct.data.arrays import as_numbers, require_finite
from decoct.data.preparation import Domain, Preparation
from decoct.data.source import Raw
from decoct.data.summary import Summary
from decoct.errors import InputError
from decoct.options import ReadOptions

USUAL_WHITES = (1.0, 255.0, 65535.0)


@dataclass
class ImagePreparation(Preparation):
    """One scale for every pixel, from `black` over `span`. Prepared rows run over height, width and then channels."""

    shape: tuple[int, ...]  # of one input image
    dtype: np.dtype[Any]
    low: float
    high: float
    black: float
    span: float
    read_options: ReadOptions
    from_files: bool = False  # rather than from an array

    def __post_init__(self) -> None:
        layout = image_layout(self.shape)
        assert layout is not None
        self.image_shape, self._channels_first = layout
        self.width, self.notes = math.prod(self.shape), []
        low, high = ((each - self.black) / self.span for each in (self.low, self.high))
        self.domain = Domain(np.full(self.width, low, np.float32), np.full(self.width, high, np.float32))

    @classmethod
    def fit(cls, source: ArraySource) -> Self:
        low, high = column_ranges(source, np.arange(source.summary.width))
        shape, dtype = tuple(source.summary.shape[1:]), low.dtype.newbyteorder("=")
        least, most = float(low.min()), float(high.max())
        # Pictures that fill most of a usual range keep it, so that a pretrained model sees their true brightness.
        usual = [white for white in USUAL_WHITES if least >= 0 and most <= white <= 2 * (most - least)]
        black, span = (0.0, usual[0]) if usual else (least, (most - least) or 1.0)
        return cls(shape, dtype, least, most, black, span, source.read_options, source.matrix.from_image_files)

    def apply(self, raw: Raw) -> np.ndarray:
        images = self._channels_last(as_numbers(raw))
        require_finite(images)
        result = np.empty(images.shape, np.float32)
        if self.black:
            np.subtract(images, np.float64(self.black), out=result, casting="unsafe")
            images = result
        np.multiply(images, np.float32(1 / self.span), out=result, casting="unsafe")
        return result.reshape(len(result), self.width)

    def restore(self, numbers: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        values = (numbers.astype(np.float64) * self.span + self.black).clip(self.low, self.high)
        if self._channels_first:
            values = values.reshape(len(values), *self.shape[1:], self.shape[0]).transpose(0, 3, 1, 2)
        return np.ascontiguousarray(cast(values, self.dtype)).reshape(len(values), *self.shape)

    def matched_columns(self, summary: Summary) -> tuple[list[str], list[str]]:
        return ([], [each.name for each in summary.columns]) if summary.columns else super().matched_columns(summary)

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": "images",
            "shape": list(self.shape),
            "dtype": self.dtype.name,
            "low": self.low,
            "high": self.high,
            "black": self.black,
            "span": self.span,
            "from_files": self.from_files,
            "read_options": self.read_options.model_dump(exclude_defaults=True),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        levels = {name: saved[name] for name in ("low", "high", "black", "span")}
        options = ReadOptions(**saved["read_options"])
        return cls(
            tuple(saved["shape"]),
            np.dtype(saved["dtype"]),
            read_options=options,
            from_files=saved["from_files"],
            **levels,
        )

    def _channels_last(self, images: np.ndarray) -> np.ndarray:
        if images.shape[1:] == (self.width,):
            images = images.reshape(len(images), *self.shape)
        layout = image_layout(images.shape[1:])
        if layout is None or layout[0] != self.image_shape:
            raise InputError(
                f"These images have shape {images.shape}, and the training images had (rows, "
                f"{', '.join(map(str, self.shape))}). Give them in that shape, even a single one."
            )
        return images.transpose(0, 2, 3, 1) if layout[1] else images
