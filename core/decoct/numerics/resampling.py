"""Weighted rows as copies of equal weight."""

import numpy as np


def systematic_copies(weights: np.ndarray, total: int, rng: np.random.Generator) -> np.ndarray:
    """How many copies each row gets: its share of the `total`, rounded up or down by chance and without bias."""
    ends = weights.cumsum()
    return np.diff(np.floor(ends / ends[-1] * total + rng.uniform(0.001, 0.999)).astype(np.int64), prepend=0)


def drawn_by_weight(weights: np.ndarray, total: int, rng: np.random.Generator) -> np.ndarray:
    """Row numbers in random order. A row repeats only if it holds more than one draw's share of the weight."""
    order = rng.permutation(len(weights))
    return rng.permutation(order.repeat(systematic_copies(weights[order], total, rng)))


def first_copies(rows: np.ndarray) -> np.ndarray:
    """For each of these row numbers, the place where it first occurs."""
    _, firsts, numbers = np.unique(rows, return_index=True, return_inverse=True)
    return firsts[numbers]
