"""Images as a zip of files, in a folder for each class."""

import io
import re
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from decoct.data.labels import count_classes

LONGEST_FOLDER_NAME = 60  # characters, which stay under the usual 255 bytes in any script
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def write_images(images: np.ndarray, labels: np.ndarray | None, path: Path) -> None:
    """For images (n, height, width, channels). `labels` name the folders, if they are classes."""
    folders = [""] * len(images)
    if labels is not None and count_classes(labels) is not None and labels.ndim == 1:
        classes, positions = np.unique(labels, return_inverse=True)
        names = _folder_names([str(each) for each in classes.tolist()])
        folders = [f"{names[position]}/" for position in positions]
    with zipfile.ZipFile(path, "w") as archive:
        for number, (image, folder) in enumerate(zip(images, folders, strict=True)):
            extension, content = _as_file(image)
            # A bare ZipInfo carries a fixed date, so that the same result gives the same bytes.
            entry = zipfile.ZipInfo(f"{folder}{number:0{len(str(len(images) - 1))}}.{extension}")
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content)


def _as_file(image: np.ndarray) -> tuple[str, bytes]:
    """The extension and content of a PNG, or of a TIFF for values that no PNG holds."""
    file, grey = io.BytesIO(), image.shape[2] == 1
    if image.dtype not in (np.uint8, np.uint16):
        Image.fromarray(image[..., 0]).save(file, "TIFF")  # files of these types are read only as grey
        return "tif", file.getvalue()
    if image.dtype == np.uint16 and not grey:
        return "png", _deep_colour_png(image)
    Image.fromarray(image[..., 0] if grey else image).save(file, "PNG", compress_level=1)
    return "png", file.getvalue()


def _deep_colour_png(image: np.ndarray) -> bytes:
    """Pillow writes colour in 8 bits only."""
    header = struct.pack(">IIBBBBB", image.shape[1], image.shape[0], 16, 2, 0, 0, 0)
    lines = b"".join(b"\0" + line.astype(">u2").tobytes() for line in image)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(lines, 1), b"IEND")
    framed = (struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _folder_names(classes: list[str]) -> list[str]:
    """A name for each class that is one harmless folder on any system, and distinct even where case is not."""
    names: list[str] = []
    taken: set[str] = set()
    for each in classes:
        name = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", each)[:LONGEST_FOLDER_NAME].strip(" .") or "_"
        stem = name = f"_{name}" if WINDOWS_DEVICES.fullmatch(name) else name
        while name.casefold() in taken:
            name = f"{stem}_{len(names)}" if name == stem else f"{name}_"
        taken.add(name.casefold())
        names.append(name)
    return names
