"""A zip or a folder of images, with a folder for each class."""

import math
import statistics
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from decoct.data.array_source import SMALLEST_SIDE, Matrix, check_shape, summarise
from decoct.data.arrays import allocate
from decoct.data.formats.archives import is_clutter, is_machine_fault, open_archive
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.roles import listed
from decoct.data.source import files_of
from decoct.data.summary import Summary
from decoct.errors import InputError, LimitError
from decoct.options import ReadOptions

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")  # and none that runs another program, as EPS does
EXTENSIONS = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".pbm")
LONGEST_SIDE = 256  # larger pictures are shrunk: pretrained models see no more, and rows stay a workable width
HELD_BACK = {"test", "testing", "val", "valid", "validation"}
QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height

Opener = Callable[[str], IO[bytes]]


@dataclass
class Album:
    names: list[str]
    labels: list[str | None] | None
    shape: tuple[int, ...]  # rows first
    notes: list[str]


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None) -> Matrix:
    with _files(path, limits) as (names, opener):
        album = _survey(names, opener, options, limits, like)
        x = allocate(album.shape, np.dtype(np.uint8))
        for row, name in enumerate(album.names):
            with _opened_image(name, opener, limits) as image:
                x[row] = _pixels(image, album.shape[1:])
    return Matrix(x, album.labels, album.notes)


def describe(path: Path, options: ReadOptions, limits: Limits) -> Summary:
    with _files(path, limits) as (names, opener):
        album = _survey(names, opener, options, limits, None)
    return summarise(album.shape, np.empty(0), album.labels, album.notes, limits)


@contextmanager
def _files(path: Path, limits: Limits) -> Iterator[tuple[list[str], Opener]]:
    if path.is_dir():
        yield [each.relative_to(path).as_posix() for each in files_of(path)], lambda name: (path / name).open("rb")
        return
    with open_archive(path, limits) as archive:
        members = {each.filename.replace("\\", "/"): each for each in archive.infolist() if not each.is_dir()}
        for name, member in members.items():
            # Some decoders read a whole file before they look at it. None needs over 8 bytes for a pixel.
            if member.file_size > 8 * limits.pixels + 2**20 and name.lower().endswith(EXTENSIONS):
                limits.check("pixels", member.file_size // 8, f"By its size, {name!r:.120}")
        yield sorted(members), lambda name: archive.open(members[name])


def _survey(names: list[str], opener: Opener, options: ReadOptions, limits: Limits, like: Preparation | None) -> Album:
    """Settles the labels and the common size from names and headers alone."""
    names, notes = _choose(sorted(name for name in names if not is_clutter(name)))
    limits.check("rows", len(names))
    sizes, coloured = [], False
    for name in names:
        with _opened_image(name, opener, limits) as image:
            turned = image.format == "JPEG" and image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
            sizes.append(image.size if turned else image.size[::-1])
            coloured = coloured or image.mode == "P" or Image.getmodebase(image.mode) != "L"
    if like is not None and like.image_shape is not None:
        size, coloured = like.image_shape[:2], like.image_shape[2] > 1
    else:
        size = (options.image_size, options.image_size) if options.image_size else _common_size(sizes)
    if resized := len(sizes) - sizes.count(size):
        notes.append(f"{resized:,} images were resized and cropped to {size[1]} x {size[0]}. image_size sets another.")
    shape = (len(names), *size, *([3] if coloured else []))
    check_shape(shape, limits)
    limits.check("unpacked_bytes", math.prod(shape), "As pixels, the data")

    folders = [PurePosixPath(name).parent for name in names]
    top = min(folders, key=lambda folder: len(folder.parts))
    loose = any(top in folder.parents for folder in set(folders))  # images beside the class folders have no class
    labels = [None if loose and folder == top else folder.name for folder in folders]
    # One folder only wraps the images, unless this is a test set with a single class.
    return Album(names, labels if len(set(folders)) > 1 or (like is not None and top.name) else None, shape, notes)


def _choose(names: list[str]) -> tuple[list[str], list[str]]:
    """The images to read, and notes on the other files."""
    images, notes = [name for name in names if name.lower().endswith(EXTENSIONS)], []
    if not images:
        raise InputError(f"There are no images among the files: {listed(names) or 'none'}. Give a table by itself.")
    if others := [name for name in names if not name.lower().endswith(EXTENSIONS)]:
        notes.append(f"Files that are not images were left out: {listed(others, 5)}.")
    training = [name for name in images if {"train", "training"} & set(name.lower().split("/")[:-2])]
    if training and any(HELD_BACK & set(name.lower().split("/")[:-1]) for name in set(images) - set(training)):
        notes.append(f"Only the training folder was read, and {len(images) - len(training):,} other images left out.")
        return training, notes
    return images, notes


def _common_size(sizes: list[tuple[int, int]]) -> tuple[int, int]:
    height, width = (statistics.median_low(side) for side in zip(*sizes, strict=True))
    factor = min(1, LONGEST_SIDE / max(height, width))
    return max(round(height * factor), SMALLEST_SIDE), max(round(width * factor), SMALLEST_SIDE)


@contextmanager
def _opened_image(name: str, opener: Opener, limits: Limits) -> Iterator[Image.Image]:
    try:
        with opener(name) as file, warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS) as image:
            limits.check("pixels", image.width * image.height, f"{name!r:.120}")
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise LimitError(f"{name!r:.120} has more pixels than can be decoded safely. Shrink it.") from None
    except (OSError, SyntaxError, ValueError) as error:
        if is_machine_fault(error):
            raise
        raise InputError(f"{name!r:.120} is damaged, or is not an image. Remove or replace it.") from None


def _pixels(image: Image.Image, shape: tuple[int, ...]) -> np.ndarray:
    image.draft(None, (2 * max(shape[:2]),) * 2)  # a large JPEG decodes far faster at a fraction of its size
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # 16 bits, which convert() would clip rather than scale
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB" if len(shape) == 3 else "L")
    size = (shape[1], shape[0])
    return np.asarray(image if image.size == size else ImageOps.fit(image, size))
