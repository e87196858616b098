""".npy and .npz files, mapped or streamed. Nothing is unpickled."""

import math
import struct
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Literal

import numpy as np
from numpy.lib import format as npy

from decoct.data.array_source import Matrix, check_shape, summarise
from decoct.data.arrays import allocate, blocks, not_finite, require_numbers
from decoct.data.formats.archives import open_archive
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.roles import listed
from decoct.data.summary import SAMPLE_ROWS, Summary
from decoct.errors import InputError
from decoct.options import ReadOptions

DATA_NAMES = ("x", "data", "images", "image", "imgs", "features", "embeddings", "inputs")
LABEL_NAMES = ("y", "labels", "label", "targets", "target")
SPELLINGS = ("{}", "{}_train", "train_{}", "{}train", "train{}")
BYTES_PER_READ = 2**22


class StoredArray:
    """One array in a file, known by its header."""

    def __init__(self, stream: IO[bytes], size: int, start: int | None) -> None:
        """`size` is the stream's length, and `start` where it begins in the file, unless it is compressed."""
        try:
            first_version = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
            self.shape, fortran, self.dtype = read_header(stream)
        except (ValueError, TypeError, SyntaxError, TokenError):
            raise InputError("The file is not a NumPy array. Write it with numpy.save or numpy.savez.") from None
        if self.dtype.hasobject:
            raise InputError("The array holds pickled Python objects, which can run code. Save numbers or strings.")
        self.order: Literal["C", "F"] = "F" if fortran else "C"
        self.count = math.prod(self.shape)
        if min(self.shape, default=0) < 0 or stream.tell() + self.count * self.dtype.itemsize > size:
            raise InputError(f"The file is cut short: it is too small for its array of shape {self.shape}.")
        self._stream, self._header_bytes = stream, stream.tell()
        self._offset = None if start is None else start + self._header_bytes

    def pieces(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The values in their stored order, by plain reads, which unlike a mapping leave nothing resident."""
        self._stream.seek(self._header_bytes)
        for block in blocks(self.count, self.dtype.itemsize, BYTES_PER_READ):
            size = (block.stop - block.start) * self.dtype.itemsize
            if len(data := self._stream.read(size)) < size or not size:
                raise InputError(f"The file is cut short: it is too small for its array of shape {self.shape}.")
            yield block, np.frombuffer(data, self.dtype)

    def rows_at(self, rows: list[int], path: Path) -> Iterator[np.ndarray]:
        """For ascending rows. A compressed array is inflated only as far as the last of them."""
        if self.order == "F":
            yield from self.load(path)[rows]
            return
        size = self.count // self.shape[0] * self.dtype.itemsize
        for row in rows:
            self._stream.seek(self._header_bytes + row * size)
            yield np.frombuffer(self._stream.read(size), self.dtype).reshape(self.shape[1:])

    def load(self, path: Path) -> np.ndarray:
        if self._offset is not None and self.count * self.dtype.itemsize:
            return np.asarray(np.memmap(path, self.dtype, "r", self._offset, self.shape, self.order))
        values = allocate((self.count,), self.dtype)
        for block, piece in self.pieces():
            values[block] = piece
        return values.reshape(self.shape, order=self.order)


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None) -> Matrix:
    with _stored(path, limits) as (x, y, notes):
        return Matrix(x.load(path), y, notes)


def describe(path: Path, options: ReadOptions, limits: Limits) -> Summary:
    with _stored(path, limits) as (x, y, notes):
        width = x.count // x.shape[0]
        head = np.empty((0, width))
        for block, piece in x.pieces():
            if not block.start and x.order == "C":
                head = piece[: min(SAMPLE_ROWS, len(piece) // width) * width].reshape(-1, width)
            if piece.dtype.kind == "f" and not (finite := np.isfinite(piece)).all():
                place = np.unravel_index(block.start + finite.argmin(), x.shape, x.order)
                raise not_finite(piece[finite.argmin()], *divmod(int(np.ravel_multi_index(place, x.shape)), width))
        summary = summarise(x.shape, head, y, notes, limits)
        if summary.kind == "images":
            from decoct.data.thumbnails import gallery_of  # which loads Pillow

            summary.gallery = gallery_of(summary.rows, y, lambda rows: x.rows_at(rows, path))
        return summary


@contextmanager
def _stored(path: Path, limits: Limits) -> Iterator[tuple[StoredArray, np.ndarray | None, list[str]]]:
    """The file's checked data, its labels, and notes."""
    with ExitStack() as stack:
        file, y, notes = stack.enter_context(path.open("rb")), None, []
        if file.read(2) != b"PK":
            file.seek(0)
            x = StoredArray(file, path.stat().st_size, 0)
        else:
            archive = stack.enter_context(open_archive(path, limits))
            members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
            used = _choose_arrays(list(members))
            x, *rest = (_member(archive, members[name], file) for name in used)
            y = rest[0] if rest else None
            if others := [name for name in members if name not in used]:
                notes.append(f"Of the file's arrays, {listed(used)} were read, and {listed(others)} left out.")
        require_numbers(x.dtype)
        check_shape(x.shape, limits)
        limits.check("unpacked_bytes", x.count * x.dtype.itemsize, "The array")
        if y is not None and y.shape[:1] != x.shape[:1]:
            raise InputError(f"There are {x.shape[0]:,} rows, but labels of shape {y.shape}. Give one for each row.")
        yield x, None if y is None else y.load(path), notes


def _choose_arrays(names: list[str]) -> list[str]:
    """The name of the data, and of the labels if there are any."""
    if {"indices", "indptr", "data"} <= set(names):
        raise InputError("The file holds a SciPy sparse matrix. Save it in LIBSVM format, or pass the matrix itself.")
    folded = {name.lower(): name for name in names}
    for spelling in SPELLINGS:
        data, labels = (
            [folded[key] for stem in stems if (key := spelling.format(stem)) in folded][:1]
            for stems in (DATA_NAMES, LABEL_NAMES)
        )
        if not data and labels and len(names) == 2:
            data = [name for name in names if name not in labels]
        if data:
            return data + labels
    if len(names) == 1 or names == ["arr_0", "arr_1"]:
        return names
    raise InputError(f"The file holds the arrays {listed(names) or 'none'}. Name the data x, and any labels y.")


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, file: IO[bytes]) -> StoredArray:
    stream = archive.open(member)
    if member.compress_type != zipfile.ZIP_STORED:
        return StoredArray(stream, member.file_size, None)
    # A member's own header is 30 bytes and ends with the lengths of the two fields that follow it.
    file.seek(member.header_offset + 26)
    start = member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
    return StoredArray(stream, min(member.file_size, file.seek(0, 2) - start), start)
