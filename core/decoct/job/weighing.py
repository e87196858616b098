"""Where weights enter the fit: the working rows are copies, in proportion to weight, that methods treat as equal."""

import numpy as np

from decoct.job.sampling import share_out
from decoct.numerics.resampling import systematic_copies

MOST_COPIES = 4  # of a row, on average. With that many, few rows are too light to get one, and a job stays quick.


def count_copies(
    weights: np.ndarray, strata: np.ndarray, counts: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """Of each of some shuffled rows, about `most` at most in all. Each stratum has enough for its `counts` points."""
    sizes, masses = np.bincount(strata), np.bincount(strata, weights)
    floors = np.maximum(counts, np.minimum(sizes, 2 * counts))
    total = round(min(most, MOST_COPIES * len(weights), weights.sum() / weights.min()))
    totals = share_out(max(total, int(floors.sum())), masses, floors, caps=np.inf)
    copies, by_stratum = np.zeros(len(weights), np.int64), np.argsort(strata, kind="stable")
    for rows, total, count in zip(np.split(by_stratum, sizes.cumsum()[:-1]), totals, counts, strict=True):
        copies[rows] = systematic_copies(weights[rows], total, rng)
        if np.count_nonzero(copies[rows]) < count:  # a few rows hold nearly all the weight, and real rows must differ
            heaviest = rows[np.argsort(-weights[rows], kind="stable")[:count]]
            copies[heaviest] = copies[heaviest].clip(1)
    return copies
