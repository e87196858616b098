"""A data set of numbers alone: vectors or images, dense or sparse, in memory or mapped from a file."""

import hashlib
import math
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from decoct.data.arrays import BLOCK_CELLS, allocate, blocks, dense, is_sparse, require_finite
from decoct.data.files import Files
from decoct.data.hashing import hash_rows
from decoct.data.labels import as_flags, count_classes, read_labels, whole_if_possible
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.roles import check_columns, columns_for_reuse
from decoct.data.source import Raw, Source
from decoct.data.summary import SAMPLE_COLUMNS, SAMPLE_ROWS, Summary
from decoct.data.weights import read_weights
from decoct.errors import InputError
from decoct.options import Options

MOST_CHANNELS = 4
SMALLEST_SIDE = 4  # anything thinner, such as (steps, 3), is a series or a point cloud rather than a picture


@dataclass
class Matrix:
    """What an array or a file of numbers holds."""

    x: Any  # an array or a CSR matrix, rows first
    y: Any = None
    notes: list[str] = field(default_factory=list)
    labels_from_column: bool = False
    found: dict[str, Any] = field(default_factory=dict)  # read options that the file itself settled
    from_image_files: bool = False

    def summary(self, limits: Limits) -> Summary:
        return summarise(self.x.shape, self.x[:SAMPLE_ROWS], self.y, self.notes, limits)

    def dense(self, index: slice | np.ndarray) -> np.ndarray:
        return dense(self.x[index])


def image_layout(shape: tuple[int, ...]) -> tuple[tuple[int, int, int], bool] | None:
    """For one row's shape: (height, width, channels) and whether the channels come first. None unless an image."""
    if len(shape) == 2 and min(shape) >= SMALLEST_SIDE:
        return (shape[0], shape[1], 1), False
    if len(shape) == 3 and shape[2] <= MOST_CHANNELS and min(shape[:2]) >= SMALLEST_SIDE:
        return (shape[0], shape[1], shape[2]), False
    if len(shape) == 3 and shape[0] <= MOST_CHANNELS and min(shape[1:]) >= SMALLEST_SIDE:
        return (shape[1], shape[2], shape[0]), True
    return None


def check_shape(shape: tuple[int, ...], limits: Limits) -> None:
    if not shape or min(shape) < 1:
        raise InputError(f"The data is empty: its shape is {shape}. Give an array with one row for each example.")
    limits.check("rows", shape[0])
    if layout := image_layout(shape[1:]):
        limits.check("pixels", math.prod(layout[0][:2]), "Each image")
    limits.check("columns", math.prod(shape[1:]), "Each row")


def summarise(shape: tuple[int, ...], head: Any, y: Any, notes: list[str], limits: Limits) -> Summary:
    """The summary of an array of `shape` that starts with the rows `head`."""
    check_shape(shape, limits)
    images, sparse, head = image_layout(shape[1:]) is not None, is_sparse(head), dense(head)
    head = head.astype(np.float64) if head.dtype.itemsize > 8 else head  # JSON has no longer floats
    sample = [] if images else [row.flat[:SAMPLE_COLUMNS].tolist() for row in np.atleast_2d(head.T).T]
    return Summary(
        kind="images" if images else "array",
        rows=shape[0],
        shape=list(shape),
        width=math.prod(shape[1:]),
        sparse=sparse,
        labelled=y is not None,
        classes=None if y is None else count_classes(read_labels(y, shape[0], gaps=False)[0]),
        sample=sample,
        notes=notes,
    )


class ArraySource(Source):
    """Gives rows with all of the input's columns. The preparation picks those that are data."""

    def __init__(
        self, matrix: Matrix, options: Options, limits: Limits, files: Files | None, like: Preparation | None
    ) -> None:
        self.matrix, self._files, self.name = matrix, files, files.name if files else None
        self.summary = matrix.summary(limits)
        if like is None or len(self.summary.shape) != 2:
            self.roles = check_columns(self.summary, options)
        else:
            self.roles = columns_for_reuse(self.summary, options, *like.matched_columns(self.summary))
        self.rows, self.labels, self.notes = self.summary.rows, None, list(matrix.notes)
        self.labels_from_column = matrix.labels_from_column or bool(self.roles.label)
        self.read_options = options.for_reading().model_copy(update=matrix.found)
        y = self._label_columns() if self.roles.label else matrix.y
        if y is not None:
            self._keep_labelled(*read_labels(y, self.rows, gaps=False), options.task)
        if self.labels is not None and options.task != "regression":
            self.labels = as_flags(self.labels)
        if (at := self.roles.weight) is not None:
            self.weights = read_weights(self._columns([at]), self.summary.rows, self.kept, f"Weight column {at}")
        if files is not None:
            self.size_bytes = files.size()
        else:
            own_labels = 0 if self.labels is None or self.roles.label else self.labels.nbytes
            self.size_bytes = sum(part.nbytes for part in self._buffers()) + own_labels

    def take(self, index: slice | np.ndarray) -> Raw:
        return self.matrix.x[index if self.kept is None else self.kept[index]]

    def whole_rows(self, index: np.ndarray) -> Raw:
        rows = self.take(index).copy()
        return rows[:, np.delete(np.arange(rows.shape[1]), self.roles.ignore)] if self.roles.ignore else rows

    def sha256(self) -> str:
        if self._files is not None:
            return self._files.sha256()
        digest = hashlib.sha256(f"{self.matrix.x.dtype}{self.matrix.x.shape}".encode())
        for part in [*self._buffers(), *([] if self.labels is None else [self.labels])]:
            for block in blocks(len(part), math.prod(part.shape[1:])):
                digest.update(np.ascontiguousarray(part[block]).data)
        return digest.hexdigest()

    def row_hashes(self) -> np.ndarray:
        x, others = self.matrix.x, [*self.roles.label, *self.roles.ignore]
        if others:
            columns = np.delete(np.arange(x.shape[1]), others)
            hashes = np.concatenate([hash_rows(x[block][:, columns]) for block in blocks(*x.shape)])
        else:
            hashes = hash_rows(x)
        return hashes if self.kept is None else hashes[self.kept]

    def column_hashes(self, position: int) -> np.ndarray:
        column = self._columns([position])[self.positions(np.arange(self.rows))]
        return hash_rows(np.c_[column, np.ones(self.rows, self.matrix.x.dtype)])  # 0 is no empty cell

    def repeats_by_chance(self) -> bool:
        some = dense(self.take(np.arange(0, self.rows, max(1, self.rows * self.summary.width // BLOCK_CELLS))))
        some = np.sort(np.delete(some.reshape(len(some), -1), [*self.roles.label, *self.roles.ignore], axis=1), axis=0)
        return bool(np.log1p((some[1:] != some[:-1]).sum(0)).sum() < math.log(self.rows))

    def above(self, rows: np.ndarray) -> Self:
        """A source with these `rows` after its own. The caller gives it its labels and weights."""
        other = copy(self)
        other._hold(np.arange(self.rows), rows)
        return other

    def _hold_only(self, index: np.ndarray) -> None:
        self._hold(index, self.matrix.dense(slice(0)))

    def _hold(self, index: np.ndarray, more: np.ndarray) -> None:
        old, positions, self.rows = self.matrix.x, self.positions(index), len(index) + len(more)
        if is_sparse(old):
            from scipy import sparse

            x = sparse.vstack([old[positions], sparse.csr_array(more)], "csr")
        else:
            x = allocate((self.rows, *old.shape[1:]), np.result_type(old.dtype, more.dtype))
            for block in blocks(len(index), self.summary.width):
                x[block] = old[positions[block]]
            x[len(index) :] = more
        self.matrix = replace(self.matrix, x=x, y=None)
        self.summary = self.summary.model_copy(update={"rows": self.rows, "shape": list(x.shape)})

    def _buffers(self) -> list[np.ndarray]:
        x = self.matrix.x
        return [x.data, x.indices, x.indptr] if is_sparse(x) else [x]

    def _columns(self, positions: list[int]) -> np.ndarray:
        every_row = blocks(self.summary.rows, self.summary.width)
        return np.concatenate([dense(self.matrix.x[block][:, positions]) for block in every_row])

    def _label_columns(self) -> np.ndarray:
        labels = self._columns(list(self.roles.label))
        require_finite(labels, columns=np.array(self.roles.label))
        return whole_if_possible(labels)
