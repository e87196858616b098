"""Slow, plain measures that share no code with decoct."""

import numpy as np
from scipy.spatial.distance import cdist, pdist


def flat(rows):
    return np.asarray(rows, np.float64).reshape(len(rows), -1)


def median_distance(rows):
    return float(np.median(pdist(flat(rows)[:1500])))


def gaussian_mmd(x, y, width=None):
    x, y, width = flat(x), flat(y), width or median_distance(x)

    def mean(a, b):
        return np.exp(-cdist(a, b, "sqeuclidean") / (2 * width**2)).mean()

    return max(mean(x, x) - 2 * mean(x, y) + mean(y, y), 0) ** 0.5


def random_rows_mmd(x, m, width=None, draws=5):
    rng = np.random.default_rng(0)
    return np.mean([gaussian_mmd(x, x[rng.choice(len(x), m, replace=False)], width) for _ in range(draws)])


def mixture_mmd(centres, deviation, points, width):
    """From an equal mixture of round Gaussians to points. Its kernel mean is a wider Gaussian."""

    def mean(a, b, extra):
        total = width**2 + extra * deviation**2
        return (width**2 / total) ** (a.shape[1] / 2) * np.exp(-cdist(a, b, "sqeuclidean") / (2 * total)).mean()

    points = flat(points)
    return max(mean(centres, centres, 2) - 2 * mean(centres, points, 1) + mean(points, points, 0), 0) ** 0.5
