"""LIBSVM files: a label and then index:value pairs on each line. The rows stay sparse."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from decoct.data.array_preparation import ArrayPreparation
from decoct.data.array_source import Matrix, summarise
from decoct.data.formats.text import TextFile, lines_before
from decoct.data.labels import whole_if_possible
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.summary import SAMPLE_ROWS, Summary
from decoct.errors import InputError
from decoct.options import ReadOptions


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None) -> Matrix:
    parts, labels, first, width = _scan(path, options, limits, keep=True)
    if isinstance(like, ArrayPreparation):
        width = like.shape[0]  # a test file need not use the last features, and its others were never trained on
    x = sparse.vstack([_with_columns(part, first, width) for part in parts], format="csr")
    return Matrix(x, labels, labels_from_column=True, found={"first_index": first})


def describe(path: Path, options: ReadOptions, limits: Limits) -> Summary:
    (head,), labels, first, width = _scan(path, options, limits, keep=False)
    sample = _with_columns(head[:SAMPLE_ROWS], first, width)
    return summarise((len(labels), width), sample, labels, [], limits)


def _scan(path: Path, options: ReadOptions, limits: Limits, *, keep: bool) -> tuple[list[Any], np.ndarray, int, int]:
    """The rows in parts (all, or the first), their labels, the first feature's number, and the number of features."""
    parts: list[Any] = []
    labels: list[np.ndarray] = []
    rows, lowest, end = 0, 1, 0
    for x, y in _parts(TextFile(path, options, limits)):
        rows, lowest, end = rows + len(y), min(lowest, x.indices.min(initial=1)), max(end, x.shape[1])
        limits.check("rows", rows, "What was read so far")
        limits.check("columns", end - 1, "The file")
        parts += [x] if keep or not labels else []
        labels.append(y)
    first = int(lowest) if options.first_index is None else options.first_index
    if not rows or end <= first:
        raise InputError("The file has no rows with index:value pairs.")
    if lowest < first:
        raise InputError("The file has a feature 0, but its features were to be numbered from 1. Give first_index=0.")
    return parts, whole_if_possible(np.concatenate(labels)), first, end - first


def _parts(file: TextFile) -> Iterator[tuple[Any, np.ndarray]]:
    for number, chunk in enumerate(file.chunks()):
        if (part := _parse(chunk)) is None:
            lines, start = chunk.splitlines(), 0
            while len(lines) > 1:  # halves the chunk down to its first faulty line
                half = len(lines) // 2
                sound = _parse(b"\n".join(lines[:half])) is not None
                lines, start = (lines[half:], start + half) if sound else (lines[:half], start)
            line = lines_before(number, file.chunks()) + start + 1
            raise InputError(
                f"Line {line} is not a number followed by index:value pairs, with "
                f"rising indices and finite values: {lines[0].decode()!r:.80}. Correct it."
            )
        yield part


def _parse(text: bytes) -> tuple[Any, np.ndarray] | None:
    try:
        x, y = load_svmlight_file(io.BytesIO(re.sub(rb"\r\n?", b"\n", text)), zero_based=True)
    except (ValueError, OverflowError):
        return None
    return (x, y) if np.isfinite(x.data).all() and np.isfinite(y).all() else None


def _with_columns(part: Any, first: int, width: int) -> Any:
    part.resize(part.shape[0], first + width)
    return part[:, first:]
