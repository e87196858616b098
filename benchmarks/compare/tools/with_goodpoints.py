"""goodpoints' Compress++, on raw rows or after PCA."""

import numpy as np
from goodpoints.compress import compresspp_kt
from projection import decoded, median_distance, project, real


def compress(x, m, g, p=None):
    """It keeps the square root of a power of 4, so some rows are repeated to make m² of them."""
    pca, rows = project(x, p) if p else (None, x)
    order = np.resize(np.random.default_rng(0).permutation(len(x)), m * m)
    widths = np.array([2 * median_distance(rows) ** 2])
    chosen = order[compresspp_kt(rows[order].astype(np.float64), b"gaussian", widths, g=g, seed=0)]
    return decoded(pca, rows[chosen]) if p else real(x[chosen])
