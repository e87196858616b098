"""64-bit hashes of rows, by which equal ones are found."""

from typing import Any

import numpy as np

from decoct.data.arrays import blocks, is_sparse

HASHED_WORDS = 2**15  # at once, so that they stay in a core's own cache


def hash_rows(rows: Any) -> np.ndarray:
    """(n,) for an array with rows first, or a CSR matrix."""
    if is_sparse(rows):
        cells = hash_rows(np.c_[rows.data, rows.indices].astype(np.float64))
        # Mixed once more, or two rows with the same values in other columns would have the same sum.
        sums = np.r_[np.uint64(0), hash_rows(cells * (rows.data != 0)).cumsum()]
        return np.diff(sums[rows.indptr])
    rows = rows.reshape(len(rows), -1)
    size = rows.shape[1] * rows.itemsize
    factors = np.random.default_rng(0).integers(2**64, size=-(-size // 8), dtype=np.uint64) | np.uint64(1)
    hashes = np.empty(len(rows), np.uint64)
    for block in blocks(len(rows), len(factors), HASHED_WORDS):
        raw = np.ascontiguousarray(rows[block]).view(np.uint8)
        words = (np.pad(raw, ((0, 0), (0, -size % 8))) if size % 8 else raw).view(np.uint64)
        hashes[block] = (words ^ (words >> np.uint64(31))) @ factors  # a float differs most in its highest bits
    return hashes
