"""Arrays in few bytes, without loss. Numbers that lie on a grid are stored as counts of its step."""

import math
import zlib
from typing import Any

import numpy as np

from decoct.data.limits import Limits

Layout = dict[str, list[Any]]  # for each array: its dtype, shape, step (0 for none) and bytes for each number

GRID_BITS = 40  # a grid finer than this, against the largest number, is no grid


def pack(arrays: dict[str, np.ndarray]) -> tuple[Layout, bytes]:
    layout, packed = {}, []
    # Matches cost more than they save in such noise, so only runs are sought.
    deflate = zlib.compressobj(9, wbits=-15, memLevel=7, strategy=zlib.Z_RLE)
    for name, array in arrays.items():
        step, planes = _planes(array.T.ravel())
        layout[name] = [array.dtype.name, list(array.shape), step, len(planes)]
        packed += [deflate.compress(each.tobytes()) + deflate.flush(zlib.Z_BLOCK) for each in planes]
    return layout, b"".join([*packed, deflate.flush()])


def unpack(layout: Layout, packed: bytes) -> dict[str, np.ndarray]:
    total = sum(math.prod(shape) * depth for _, shape, _, depth in layout.values())
    Limits().check("unpacked_bytes", total)
    data, arrays = np.frombuffer(zlib.decompressobj(-15).decompress(packed, total + 1), np.uint8), {}
    for name, (dtype, shape, step, depth) in layout.items():
        planes, data = np.split(data, [math.prod(shape) * depth])
        numbers = np.ascontiguousarray(planes.reshape(depth, math.prod(shape)).T)
        if step:
            counts = numbers @ 256 ** np.arange(depth)
            values = (np.where(counts % 2, -counts - 1, counts) // 2 * step).astype(dtype)
        else:
            values = numbers.view(dtype)
        arrays[name] = values.reshape(shape[::-1]).T.copy()
    return arrays


def _planes(values: np.ndarray) -> tuple[float, np.ndarray]:
    """The step, and (bytes for each number, numbers): the first byte of each number, then the second, and so on."""
    if step := _step(values):
        counts = np.rint(values.astype(np.float64) / step).astype("<i8")
        counts = np.where(counts < 0, -2 * counts - 1, 2 * counts)  # small either way
        depth = math.ceil(int(counts.max()).bit_length() / 8)
        if depth < values.itemsize:
            return step, counts.view(np.uint8).reshape(-1, 8).T[:depth]
    return 0.0, values.view(np.uint8).reshape(-1, values.itemsize).T


def _step(values: np.ndarray) -> float:
    """The largest number of which all the values are whole multiples, or 0."""
    if values.dtype.kind != "f" or not values.any() or not np.isfinite(values).all():
        return 0.0
    unit = 2.0 ** (math.frexp(float(np.abs(values).max()))[1] - GRID_BITS)
    multiples = values.astype(np.float64) / unit
    return unit * int(np.gcd.reduce(multiples.astype(np.int64))) if (multiples == np.rint(multiples)).all() else 0.0
