"""Which of LD's sets the user gets."""

from collections.abc import Callable

import numpy as np
import torch

from decoct.evaluation.trial import Standing
from decoct.methods.rows.drafts import Drafts, joined
from decoct.numerics.strata import first_of_each
from decoct.progress import Tick, part
from decoct.tasks.task import Task

Trial = Callable[[list[Drafts], Tick], list[Standing]]


def best_set(
    fitted: list[Drafts], plain: Drafts, trial: Trial, task: Task, rng: np.random.Generator, tick: Tick
) -> Drafts:
    """The plain set is only a fallback. It gains a little in every learner, where the others gain much in trees."""
    sets = [*fitted, plain]
    merits = [each.merit for each in trial(sets, part(tick, 0, 0.7))]
    if fitted and not any(safe for safe, _ in merits[:-1]):
        # Half of a set keeps most of its gains, and seldom its loss in one learner.
        sets.append(half_plain(fitted[merits.index(max(merits[:-1]))], plain, task, rng))
        merits += [each.merit for each in trial(sets[-1:], part(tick, 0.7, 1))]
    ranks = [(safe, gain > 0 and each is not plain, gain) for each, (safe, gain) in zip(sets, merits, strict=True)]
    return sets[ranks.index(max(ranks))]


def half_plain(fitted: Drafts, plain: Drafts, task: Task, rng: np.random.Generator) -> Drafts:
    """Stratum by stratum, with the plain set's counts. Its rows that the other half was made from come last."""

    def strata(drafts: Drafts) -> np.ndarray:
        return task.strata(torch.from_numpy(drafts.targets)).numpy()

    counts, fitted, plain = np.bincount(strata(plain)), *(each[rng.permutation(len(each))] for each in (fitted, plain))
    half = fitted[first_of_each(strata(fitted), counts // 2)]
    both = joined(half, plain[np.argsort(np.isin(plain.bases, half.bases), kind="stable")])
    both = both[first_of_each(strata(both), counts)]
    return both[np.argsort(strata(both), kind="stable")]
