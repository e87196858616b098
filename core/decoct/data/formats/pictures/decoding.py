"""One image file: what its header says, and its pixels, upright and in their own depth."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from decoct.data.formats.archives import is_machine_fault
from decoct.data.formats.pictures.deep_pixels import check_layout, deep_pixels, pixel_type
from decoct.data.limits import Limits
from decoct.errors import InputError, LimitError

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")  # and none that runs another program, as EPS does
QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
LUMA = (0.299, 0.587, 0.114)  # as in Pillow's own conversion to grey


@contextmanager
def opened(name: str, file: IO[bytes], limits: Limits) -> Iterator[ImageFile.ImageFile]:
    """The image, not yet decoded. Damage becomes an `InputError` that starts with `name`."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS) as image:
            limits.check("pixels", image.width * image.height, name)
            check_layout(name, image)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise LimitError(f"{name} has more pixels than can be decoded safely. Shrink it.") from None
    except (OSError, SyntaxError, ValueError) as error:
        if is_machine_fault(error):
            raise
        raise InputError(
            f"{name} is damaged, or is no image that can be read. Remove or replace it. "
            "Give 64-bit pixels, colours as floats, or over four bands as an array."
        ) from None


def is_image(file: IO[bytes]) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except (OSError, SyntaxError, ValueError):
        return False


def upright_size(image: ImageFile.ImageFile, file: IO[bytes]) -> tuple[int, int]:
    """(height, width)."""
    if image.format == "TIFF" or image.width == image.height:  # Pillow gives a TIFF's size as it is shown
        return image.height, image.width
    # A PNG's EXIF may follow its pixels, so Pillow decodes them all to look for it.
    header_is_enough = image.format == "PNG" and b"eXIf" not in file.read()
    exif = Image.Image.getexif(image) if header_is_enough else image.getexif()
    return image.size if exif.get(ExifTags.Base.Orientation) in QUARTER_TURNS else (image.height, image.width)


def is_coloured(image: Image.Image) -> bool:
    return image.mode == "P" or Image.getmodebase(image.mode) != "L"


def pixels_of(name: str, image: ImageFile.ImageFile, file: IO[bytes], side: int) -> np.ndarray:
    """(height, width) or (height, width, 3), of `pixel_type`. They will be shown at no more than `side`."""
    if pixel_type(image) != np.uint8:
        return deep_pixels(name, image, file)
    image.draft(None, (2 * side, 2 * side))  # a large JPEG decodes far faster at a fraction of its size
    ImageOps.exif_transpose(image, in_place=True)
    mode = "RGB" if is_coloured(image) else "L"
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return np.asarray(Image.alpha_composite(white, image.convert("RGBA")).convert(mode))
    return np.asarray(image if image.mode == mode else image.convert(mode))


def fitted(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`pixels` resized and cropped to `shape`, which is grey or has three colours."""
    if pixels.shape == shape:
        return pixels
    size = (shape[1], shape[0])
    if pixels.dtype == np.uint8:
        return np.asarray(ImageOps.fit(Image.fromarray(pixels).convert("RGB" if shape[2:] else "L"), size))
    planes = np.atleast_3d(pixels @ LUMA if pixels.ndim > len(shape) else pixels).astype(np.float32)
    resized = np.dstack([np.asarray(ImageOps.fit(Image.fromarray(each), size)) for each in np.moveaxis(planes, 2, 0)])
    resized = resized.clip(planes.min(), planes.max())  # the filter overshoots at edges
    resized = resized if pixels.dtype.kind == "f" else np.rint(resized)
    return np.broadcast_to(resized, shape) if shape[2:] else resized[..., 0]
