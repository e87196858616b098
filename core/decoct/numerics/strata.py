"""Rows by stratum."""

import numpy as np


def first_of_each(strata: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A mask of the first `wanted[s]` rows of each stratum s."""
    by_stratum = np.argsort(strata.astype(np.min_scalar_type(len(wanted))), kind="stable")  # a radix sort
    sizes, mask = np.bincount(strata, minlength=len(wanted)), np.zeros(len(strata), bool)
    for start, count in zip(np.cumsum(sizes) - sizes, wanted, strict=True):
        mask[by_stratum[start : start + count]] = True
    return mask
