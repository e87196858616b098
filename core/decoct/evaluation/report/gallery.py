"""The decoded images, a strip for each class."""

import io
from base64 import b64encode
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from decoct.evaluation.report.charts import evenly

if TYPE_CHECKING:
    from decoct.result import Result

MOST_STRIPS = 20
STRIP_LENGTH = 10
UNLABELLED_STRIPS = 6
THUMBNAIL = 48  # pixels on the longer side: keeps a full gallery of photographs near 1 MB
GAP = 0.08  # between images, as a share of their width


@dataclass(frozen=True)
class Strip:
    name: str
    count: int
    png: str  # base64


def gallery(result: "Result") -> list[Strip]:
    """Empty unless the rows are images."""
    shape = result.preparation.image_shape
    if shape is None:
        return []
    if result.classes is not None and result.labels is not None:
        groups = [(str(each), np.flatnonzero(result.labels == each)) for each in result.classes[:MOST_STRIPS]]
    else:
        shown = evenly(np.arange(len(result.points)), UNLABELLED_STRIPS * STRIP_LENGTH)
        groups = [("", shown[start : start + STRIP_LENGTH]) for start in range(0, len(shown), STRIP_LENGTH)]
    return [
        Strip(name, len(index), _png(result.preparation.apply(result.decoded[index[:STRIP_LENGTH]]), shape))
        for name, index in groups
        if len(index)
    ]


def _png(prepared: np.ndarray, shape: tuple[int, int, int]) -> str:
    """Flat images in 0..1, side by side on a clear strip with room for `STRIP_LENGTH`."""
    pixels = (prepared.reshape(-1, *shape).clip(0, 1) * 255).round().astype(np.uint8)
    scale = THUMBNAIL / max(shape[:2])
    scale = int(scale) or scale  # small images grow by whole pixels, to stay sharp
    height, width = (max(1, round(side * scale)) for side in shape[:2])
    pitch = width + max(1, round(GAP * width))
    strip = Image.new("RGBA" if shape[2] >= 3 else "LA", (pitch * STRIP_LENGTH, height))
    for at, each in enumerate(pixels):
        image = Image.fromarray(each[..., :3] if shape[2] >= 3 else each[..., 0])
        strip.paste(image.resize((width, height), Image.Resampling.BOX), (at * pitch, 0))
    file = io.BytesIO()
    strip.save(file, "PNG", compress_level=3)
    return b64encode(file.getvalue()).decode()
