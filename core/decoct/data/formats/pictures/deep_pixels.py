"""The true values of pixels that are not plain bytes. Pillow cuts some kinds to 8 bits, and misreads others."""

import sys
from typing import IO, Any

import numpy as np
from PIL import Image, ImageMode, ImageOps, TiffImagePlugin
from PIL.ImageFile import ImageFile

from decoct.errors import InputError

WHITE = 65535
SIGNED = 2  # as a TIFF's sample format
# Of 16-bit colour, Pillow keeps each value's high byte. Told that the bytes lie the other way, it keeps the low one.
OTHER_BYTE_ORDER = {";16B": ";16L", ";16L": ";16B", ";16N": ";16B" if sys.byteorder == "little" else ";16L"}
# libtiff gives values in the machine's byte order, and Pillow would swap these again.
NATIVE = {"I;16BS": "I;16NS", "I;32BS": "I;32NS", "F;32BF": "F;32NF"}


def pixel_type(image: ImageFile) -> np.dtype[Any]:
    if _is_deep_colour(image) or _is_deep_ppm(image):
        return np.dtype(np.uint16)
    dtype = np.dtype(ImageMode.getmode(image.mode).typestr)
    if dtype.itemsize > 1:
        return dtype.newbyteorder("=")
    return np.dtype(np.int32 if _is_signed(image) else np.uint8)


def deep_pixels(name: str, image: ImageFile, file: IO[bytes]) -> np.ndarray:
    """Upright and of `pixel_type`, for an image that is not yet decoded."""
    if _is_deep_colour(image):
        return _deep_colours(image, file)
    if image.mode == "RGB" and _is_deep_ppm(image):
        file.seek(image.tile[0].offset)
        values = np.frombuffer(file.read(6 * image.width * image.height), ">u2").reshape(image.height, image.width, 3)
        return np.rint(values * (WHITE / _arguments(image)[1])).clip(0, WHITE).astype(np.uint16)
    dtype, raw = pixel_type(image), _arguments(image)[0]
    if raw in NATIVE and image.tile[0].codec_name == "libtiff":
        _set_raw_mode(image, NATIVE[raw])
    ImageOps.exif_transpose(image, in_place=True)
    values = WHITE - np.asarray(image) if _is_white_at_zero(image) else np.asarray(image)
    if image.mode == "I" and not _is_signed(image) and values.min() < 0:
        raise InputError(f"{name} has pixels of 2 ** 31 or more. Give such images as an array.")
    return (values.view(np.int8) if image.mode == "L" else values).astype(dtype)


def check_layout(name: str, image: ImageFile) -> None:
    tags = getattr(image, "tag_v2", {})
    planar = tags.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2 and len(image.getbands()) > 1
    if planar and max(tags.get(TiffImagePlugin.BITSPERSAMPLE, [8])) > 8:
        raise InputError(f"{name} keeps its 16-bit colours in separate planes. Save it interleaved, or as PNG.")
    if image.mode == "F" and _is_white_at_zero(image):
        raise InputError(f"{name} has white at zero, and as floats no value for black. Save it with black at zero.")


def _is_white_at_zero(image: ImageFile) -> bool:
    """Pillow inverts such TIFFs only up to 8 bits."""
    return bool(getattr(image, "tag_v2", {}).get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0)


def _is_signed(image: ImageFile) -> bool:
    return SIGNED in getattr(image, "tag_v2", {}).get(TiffImagePlugin.SAMPLEFORMAT, ())


def _is_deep_ppm(image: ImageFile) -> bool:
    if image.format != "PPM":
        return False
    return image.mode == "I" or (
        image.mode == "RGB" and image.tile[0].codec_name == "ppm" and _arguments(image)[1] > 255
    )


def _is_deep_colour(image: ImageFile) -> bool:
    return image.mode in ("RGB", "RGBA") and str(_arguments(image)[0])[-4:] in OTHER_BYTE_ORDER


def _arguments(image: ImageFile) -> tuple[Any, ...]:
    """Its decoder's. The first is the raw mode: how the file lays out a pixel's bytes."""
    arguments = image.tile[0].args if image.tile else None
    return arguments if isinstance(arguments, tuple) else (arguments,)


def _set_raw_mode(image: ImageFile, raw: str) -> None:
    image.tile = [
        each._replace(args=(raw, *each.args[1:]) if isinstance(each.args, tuple) else raw) for each in image.tile
    ]


def _deep_colours(high: ImageFile, file: IO[bytes]) -> np.ndarray:
    raw = _arguments(high)[0]
    # Grey with transparency has no other byte order. Read as four plain bytes, its second and fourth are the low ones.
    other, bands = ("RGBA", [1, 1, 1, 3]) if raw == "LA;16B" else (raw[:-4] + OTHER_BYTE_ORDER[raw[-4:]], ...)
    with Image.open(file, formats=[str(high.format)]) as low:
        _set_raw_mode(low, other)
        low_bytes = np.asarray(ImageOps.exif_transpose(low))[:, :, bands]
    values = np.asarray(ImageOps.exif_transpose(high), np.uint16) << 8 | low_bytes
    if values.shape[2] == 3:
        return values
    return np.rint(WHITE - (WHITE - values[..., :3]) * (values[..., 3:] / np.float32(WHITE))).astype(np.uint16)
