"""The decoded points as files that other tools open."""

import io
from pathlib import Path

import numpy as np

from decoct.data.image_preparation import ImagePreparation
from decoct.data.preparation import Preparation
from decoct.data.source import Raw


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
        from decoct.data.image_writing import write_images

        # Files come back in their own depth and range, so that what read those reads these.
        if not (isinstance(preparation, ImagePreparation) and preparation.from_files):
            decoded = np.rint(255 * preparation.apply(decoded).clip(0, 1)).astype(np.uint8)
        write_images(decoded.reshape(len(decoded), *preparation.image_shape), labels, folder / "images.zip")


def read_decoded(folder: Path) -> Raw:
    """From a folder that holds its `exact_files`."""
    if (folder / "decoded.npy").exists():
        return np.load(folder / "decoded.npy", allow_pickle=False)

    from decoct.data.tables.writing import read_table

    return read_table(folder)
