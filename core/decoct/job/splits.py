"""Which rows train and which are held out. Rows that belong together stay on one side of every split."""

from dataclasses import dataclass

import numpy as np

from decoct.data.source import Source
from decoct.job.memory import HELD_OUT_ROWS
from decoct.numerics.strata import first_of_each

TINY_CLASS = 20  # a class with fewer rows needs all of them for training
SHARES = (0.05, 0.25)  # the least and the most that holdout="auto" keeps back
ENOUGH_ROWS, ENOUGH_OF_A_CLASS = 1_000, 50  # to tell a score to about one point, and the rarest class's recall to five
# A row that is this share of the data, and this many times as frequent as the usual one, is a common value and no copy.
COMMON_SHARE, COMMON_RATIO = 0.01, 10


@dataclass(frozen=True)
class Split:
    """Row numbers in random order."""

    training: np.ndarray
    held_out: np.ndarray


def auto_holdout(sizes: np.ndarray, groups: np.ndarray | None, scored: bool) -> float:
    """The share to keep back of strata of these sizes. Learners' scores need more rows than the MMDs do."""
    rows, rarest = sizes.sum(), sizes[sizes >= TINY_CLASS].min(initial=sizes.sum())
    repeats = 1 if groups is None else rows / (groups.max() + 1)  # a group tells little more than one row
    wanted = min(repeats * max(ENOUGH_ROWS / rows, ENOUGH_OF_A_CLASS / rarest), HELD_OUT_ROWS / rows)
    return round(float(np.clip(wanted * scored, *SHARES)), 4)


def find_groups(source: Source) -> np.ndarray | None:
    """A number for each row, which rows share if they are equal or have the same `group`. None if no two do."""
    hashes, keys = source.row_hashes(), []
    if (np.diff(np.sort(hashes)) == 0).any() and not source.repeats_by_chance():
        _, numbers, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        common = sizes > max(COMMON_SHARE * len(hashes), COMMON_RATIO * np.median(sizes))
        keys.append(np.where(common[numbers], np.uint64(0), hashes))
    if source.roles.group is not None:
        keys.append(source.column_hashes(source.roles.group))
    if not keys:
        return None
    from scipy.sparse import coo_array, csgraph  # slow to load

    # Each row is linked to the first with its key. A key of 0, as for an empty cell, links nothing.
    rows, firsts = np.arange(source.rows), []
    for key in keys:
        _, first, numbers = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(np.where(key == 0, rows, first[numbers]))
    ends = np.tile(rows, len(keys)), np.concatenate(firsts)
    links = coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(rows), len(rows)))
    return csgraph.connected_components(links, directed=False)[1]


def split_rows(
    rows: np.ndarray,
    strata: np.ndarray,
    groups: np.ndarray | None,
    counts: np.ndarray,
    share: float,
    rng: np.random.Generator,
) -> Split:
    """Holds out about `share` of the shuffled `rows` of each stratum that can spare it beside its `counts` points."""
    strata = strata[rows]
    sizes = np.bincount(strata, minlength=len(counts))
    spare = np.where(sizes < TINY_CLASS, 0, np.maximum(sizes - counts, 0))
    wanted = np.minimum(np.floor(share * sizes + rng.random(len(sizes))), spare).astype(np.int64)
    held = first_of_each(strata, wanted) if groups is None else _whole_groups(groups[rows], strata, wanted, spare, rng)
    return Split(rows[~held], rows[held])


def _whole_groups(
    groups: np.ndarray, strata: np.ndarray, wanted: np.ndarray, spare: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A mask of about `wanted` rows of each stratum. A group counts towards that of its first row."""
    _, first, numbers, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    own, order = strata[first], rng.permutation(len(sizes))
    order = order[sizes[order] <= 2 * wanted[own[order]]]
    order = order[np.argsort(own[order], kind="stable")]
    totals = np.r_[0, sizes[order].cumsum()]
    before = totals[:-1] - totals[np.searchsorted(own[order], own[order])]  # within the stratum
    chosen = np.zeros(len(sizes), bool)
    chosen[order] = before + sizes[order] / 2 <= wanted[own[order]]
    if wanted.any() and not chosen.any() and 2 * sizes.min() <= len(groups):  # a few large groups
        chosen[sizes.argmin()] = True
    overdrawn = np.bincount(strata[chosen[numbers]], minlength=len(spare)) > spare
    chosen[numbers[overdrawn[strata]]] = False
    return chosen[numbers]
