"""The decoded images, a strip for each class."""

import io
from base64 import b64encode
from dataclasses import dataclass

import numpy as np
from PIL import Image

from decoct.result.report.charts import evenly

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


def gallery(pictures: np.ndarray, labels: np.ndarray | None, classes: np.ndarray | None) -> list[Strip]:
    """For pictures (m, height, width, channels) in 0..1."""
    if classes is not None and labels is not None:
        groups = [(str(each), np.flatnonzero(labels == each)) for each in classes[:MOST_STRIPS]]
    else:
        shown = evenly(np.arange(len(pictures)), UNLABELLED_STRIPS * STRIP_LENGTH)
        groups = [("", shown[start : start + STRIP_LENGTH]) for start in range(0, len(shown), STRIP_LENGTH)]
    return [Strip(name, len(index), _png(pictures[index[:STRIP_LENGTH]])) for name, index in groups if len(index)]


def _png(pictures: np.ndarray) -> str:
    """Pictures side by side on a clear strip with room for `STRIP_LENGTH`."""
    pixels, shape = (pictures.clip(0, 1) * 255).round().astype(np.uint8), pictures.shape[1:]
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
