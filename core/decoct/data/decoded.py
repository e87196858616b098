"""The decoded points as files that other tools open."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np

from decoct.data.labels import count_classes
from decoct.data.preparation import Preparation
from decoct.data.source import Raw

LONGEST_FOLDER_NAME = 60  # characters, which stay under the usual 255 bytes in any script
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def npy_bytes(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def exact_files(decoded: Raw) -> dict[str, bytes]:
    """decoded.npy, or for a table decoded.parquet."""
    if isinstance(decoded, np.ndarray):
        return {"decoded.npy": npy_bytes(decoded)}
    from decoct.data.tables.writing import parquet_bytes

    return {"decoded.parquet": parquet_bytes(decoded)}


def write_views(decoded: Raw, labels: np.ndarray | None, preparation: Preparation, folder: Path) -> None:
    """Writes decoded.csv for a table, and images.zip for images.

    `labels` name the images' folders, unless they are fractional numbers or several targets.
    """
    if not isinstance(decoded, np.ndarray):
        from decoct.data.tables.writing import csv_bytes

        (folder / "decoded.csv").write_bytes(csv_bytes(decoded))
    elif preparation.image_shape is not None:
        pixels = np.rint(255 * preparation.apply(decoded).clip(0, 1)).astype(np.uint8)
        _write_images(pixels.reshape(len(pixels), *preparation.image_shape), labels, folder / "images.zip")


def read_decoded(folder: Path) -> Raw:
    """From a folder that holds its `exact_files`."""
    if (folder / "decoded.npy").exists():
        return np.load(folder / "decoded.npy", allow_pickle=False)

    from decoct.data.tables.writing import read_table

    return read_table(folder)


def _write_images(images: np.ndarray, labels: np.ndarray | None, path: Path) -> None:
    from PIL import Image

    folders = [""] * len(images)
    if labels is not None and count_classes(labels) is not None and labels.ndim == 1:
        classes, positions = np.unique(labels, return_inverse=True)
        names = _folder_names([str(each) for each in classes.tolist()])
        folders = [f"{names[position]}/" for position in positions]
    with zipfile.ZipFile(path, "w") as archive:
        for number, (image, folder) in enumerate(zip(images, folders, strict=True)):
            png = io.BytesIO()
            Image.fromarray(image[..., 0] if image.shape[2] == 1 else image).save(png, "PNG", compress_level=1)
            # A bare ZipInfo carries a fixed date, so that the same result gives the same bytes.
            entry = zipfile.ZipInfo(f"{folder}{number:0{len(str(len(images) - 1))}}.png")
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, png.getvalue())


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
