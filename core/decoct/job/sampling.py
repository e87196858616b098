"""How many points each class gets, and which of the training rows a job works on."""

import numpy as np

from decoct.data.limits import Limits
from decoct.errors import InputError
from decoct.job.checks import check_size
from decoct.job.memory import default_points
from decoct.numerics.strata import first_of_each
from decoct.options import Options

SAMPLE_FLOOR = 200  # rows that a rare class keeps when the training rows are sampled


def share_out(total: int, sizes: np.ndarray, floors: np.ndarray, caps: np.ndarray | float | None = None) -> np.ndarray:
    """Whole numbers that sum to `total`, in proportion to `sizes`, each from its floor up to its cap or its size."""
    low, high, (sizes, caps) = 0.0, 1.0, (sizes, sizes) if caps is None else (sizes / sizes.sum(), caps)
    while np.clip(high * sizes, floors, caps).sum() < total:
        high *= 2
    for _ in range(60):  # bisect for the share that the classes above their floors get
        middle = (low + high) / 2
        low, high = (middle, high) if np.clip(middle * sizes, floors, caps).sum() <= total else (low, middle)
    exact = np.clip(low * sizes, floors, caps)
    shares = exact.astype(np.int64)
    remainders = np.where(shares < caps, exact - shares, -1)
    shares[np.argsort(-remainders, kind="stable")[: total - shares.sum()]] += 1
    return shares


def point_counts(
    sizes: np.ndarray,
    classified: bool,
    options: Options,
    limits: Limits,
    most: int | None = None,
    masses: np.ndarray | None = None,
) -> np.ndarray:
    """Points per class, by these sizes or else by these `masses` of weight. Data without classes counts as one class.

    Where the job is yet to choose the size, they are those of the largest set that it may, which has at `most` so many.
    """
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
    usual = min(rows, max(classes, 10, min(rows // 10, default_points(classes), limits.m)))
    m = options.m or (usual if most is None else max(classes, min(most, limits.m, rows // 4)))
    check_size(m, rows, classes, limits)
    floor = np.clip(m // (5 * classes), min(2, m // classes), options.traits.class_floor)
    if masses is None:
        return share_out(m, sizes, np.minimum(sizes, floor))
    # A heavy row can be the base of many synthetic ones.
    return share_out(m, masses, np.minimum(sizes, floor), sizes if options.output == "rows" else np.inf)


def sample_rows(
    rows: np.ndarray, classes: np.ndarray, counts: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """About `most` of the shuffled `rows`, by class frequency, with enough of a rare class for its points."""
    if len(rows) <= most:
        return rows
    sizes = np.bincount(classes[rows])
    floors = np.minimum(sizes, np.maximum(4 * counts, min(SAMPLE_FLOOR, most // len(sizes))))
    kept = rows[first_of_each(classes[rows], share_out(max(most, int(floors.sum())), sizes, floors))]
    # A rare class's rows come from all along the order, and would otherwise gather at the end of the sample.
    return rng.permutation(kept)
