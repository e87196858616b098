"""A first look at a data set of images: its classes, and a few thumbnails of each."""

import io
from base64 import b64encode
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image

from decoct.data.array_source import image_layout
from decoct.data.labels import LONGEST_NAME, count_classes, is_one_hot, read_labels, whole_if_possible
from decoct.data.summary import ImageClass

MOST_CLASSES = 100
MOST_THUMBNAILS = 30  # with SIDE, keeps a summary under about 50 kB
SIDE = 48


def gallery_of(rows: int, y: Any, images_at: Callable[[list[int]], Iterable[np.ndarray]]) -> list[ImageClass]:
    """`images_at` gives the images in some rows, which ascend."""
    classes = _classes(rows, y)
    shown = min(len(classes), MOST_THUMBNAILS)
    picked = [index[: MOST_THUMBNAILS // shown * (at < shown)].tolist() for at, (_, index) in enumerate(classes)]
    wanted = sorted(row for each in picked for row in each)
    thumbnails = dict(zip(wanted, map(_thumbnail, images_at(wanted)), strict=True))
    return [
        ImageClass(name=name, count=len(index), thumbnails=[thumbnails[row] for row in each])
        for (name, index), each in zip(classes, picked, strict=True)
    ]


def _classes(rows: int, y: Any) -> list[tuple[str | None, np.ndarray]]:
    """Each class's name and rows. Without classes, all the rows under no name."""
    if y is not None:
        labels, present = read_labels(y, rows, gaps=False)
        if count_classes(labels):
            labels = labels.argmax(1) if is_one_hot(labels) else whole_if_possible(labels)
            labelled = np.flatnonzero(present)
            return [(str(each)[:LONGEST_NAME], labelled[labels == each]) for each in np.unique(labels)[:MOST_CLASSES]]
    return [(None, np.arange(rows))]


def _thumbnail(image: np.ndarray) -> str:
    layout = image_layout(image.shape)
    pixels = np.moveaxis(image, 0, 2) if layout and layout[1] else np.atleast_3d(image)
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    # Pixels come in any range, and even bytes may use only a little of theirs.
    if pixels.dtype != np.uint8 or pixels.max() <= 16:
        pixels = pixels.astype(np.float64) - float(pixels.min())
        pixels = np.rint(255 * (pixels / (pixels.max() or 1))).astype(np.uint8)
    scale, file = SIDE / max(pixels.shape[:2]), io.BytesIO()
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    Image.fromarray(pixels).resize((width, height), Image.Resampling.BOX).save(file, "JPEG", quality=85)
    return b64encode(file.getvalue()).decode()
