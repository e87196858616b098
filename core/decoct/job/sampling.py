"""How many points each class gets, and which rows train and which are held out."""

from dataclasses import dataclass

import numpy as np

from decoct.data.limits import Limits
from decoct.errors import InputError
from decoct.job.checks import check_size
from decoct.job.memory import default_points
from decoct.options import Options

TINY_CLASS = 20  # a class with fewer rows needs all of them for training
SAMPLE_FLOOR = 200  # rows that a rare class keeps when the training rows are sampled


@dataclass(frozen=True)
class Split:
    """Row numbers in random order."""

    training: np.ndarray
    held_out: np.ndarray


def share_out(total: int, sizes: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Whole numbers that sum to `total`, in proportion to `sizes`, each from its floor up to its size."""
    low, high = 0.0, 1.0
    for _ in range(60):  # bisect for the share that the classes above their floors get
        middle = (low + high) / 2
        low, high = (middle, high) if np.maximum(middle * sizes, floors).sum() <= total else (low, middle)
    exact = np.maximum(low * sizes, floors)
    shares = exact.astype(np.int64)
    remainders = np.where(shares < sizes, exact - shares, -1)
    shares[np.argsort(-remainders, kind="stable")[: total - shares.sum()]] += 1
    return shares


def point_counts(sizes: np.ndarray, classified: bool, options: Options, limits: Limits) -> np.ndarray:
    """Points per class, for classes of these sizes. Data without classes counts as one class."""
    rows, classes = int(sizes.sum()), len(sizes)
    if classified and not options.traits.keeps_distribution and classes < 2:
        name = options.method.upper()
        raise InputError(
            f"Every row has the same label, so {name} has nothing to learn. Check label, or use method='bdc'."
        )
    if classified and classes > max(rows // 2, 100):
        raise InputError(
            f"The labels have {classes:,} distinct values in {rows:,} rows, too many to be classes. "
            "Check label, or give task='regression' if they are quantities."
        )
    if options.ipc is not None:
        counts = np.minimum(sizes, options.ipc)
        check_size(int(counts.sum()), rows, classes, limits)
        return counts
    m = options.m or min(rows, max(classes, 10, min(rows // 10, default_points(classes), limits.m)))
    check_size(m, rows, classes, limits)
    floor = np.clip(m // (5 * classes), min(2, m // classes), options.traits.class_floor)
    return share_out(m, sizes, np.minimum(sizes, floor))


def split_rows(classes: np.ndarray, counts: np.ndarray, holdout: float, rng: np.random.Generator) -> Split:
    """Holds out the share `holdout` of each class that can spare it. `classes` has each row's class position."""
    order, sizes = rng.permutation(len(classes)), np.bincount(classes)
    spare = np.where(sizes < TINY_CLASS, 0, sizes - counts)
    wanted = np.minimum(np.floor(holdout * sizes + rng.random(len(sizes))), spare).astype(np.int64)
    held = _first_of_each(classes[order], wanted)
    return Split(order[~held], order[held])


def sample_rows(
    rows: np.ndarray, classes: np.ndarray, counts: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """About `most` of the shuffled `rows`, by class frequency, with enough of a rare class for its points."""
    if len(rows) <= most:
        return rows
    sizes = np.bincount(classes[rows])
    floors = np.minimum(sizes, np.maximum(4 * counts, min(SAMPLE_FLOOR, most // len(sizes))))
    kept = rows[_first_of_each(classes[rows], share_out(max(most, int(floors.sum())), sizes, floors))]
    # A rare class's rows come from all along the order, and would otherwise gather at the end of the sample.
    return rng.permutation(kept)


def _first_of_each(classes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A mask of the first `wanted[c]` rows of each class c."""
    by_class = np.argsort(classes.astype(np.min_scalar_type(len(wanted))), kind="stable")  # a radix sort
    sizes, mask = np.bincount(classes), np.zeros(len(classes), bool)
    for start, count in zip(np.cumsum(sizes) - sizes, wanted, strict=True):
        mask[by_class[start : start + count]] = True
    return mask
