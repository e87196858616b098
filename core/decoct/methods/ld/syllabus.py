"""The rows that a set may be made of, with the teacher's answer for each."""

from dataclasses import dataclass

import numpy as np
import torch

from decoct.data.hashing import hash_rows
from decoct.evaluation.scorer import Examples
from decoct.methods.ld.pools import Pool
from decoct.methods.ld.teacher import Taught
from decoct.methods.rows.drafts import Drafts
from decoct.numerics.strata import first_of_each
from decoct.tasks.task import Task


@dataclass(frozen=True)
class Selection:
    """A set."""

    rows: np.ndarray  # (m,) places in the syllabus
    wished: np.ndarray  # (m, t): a response gathers its small steps here, until they reach another valid value
    targets: np.ndarray  # (m, t), the valid ones nearest to those

    def __getitem__(self, index: slice | np.ndarray) -> "Selection":
        return Selection(self.rows[index], self.wished[index], self.targets[index])

    def __add__(self, other: "Selection") -> "Selection":
        return Selection(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Syllabus:
    def __init__(self, task: Task, pool: Pool, rows: Drafts, taught: Taught, floors: list[int]) -> None:
        """`rows` begin with the pool's, which alone may join a set or judge one. Each stratum keeps its floor."""
        self.task, self.pool, self.rows, self._floors = task, pool, rows, np.array(floors)
        self.truth, self.aim = taught.best, taught.aim
        self._names, self._range = hash_rows(rows.x), (rows.targets.min(0), rows.targets.max(0))

    def selection(self, rows: np.ndarray, wished: np.ndarray | None = None) -> Selection:
        """With their own labels, or as near to the `wished` ones as the rules allow."""
        if wished is None:
            return Selection(rows, self.rows.targets[rows], self.rows.targets[rows])
        wished = wished.astype(np.float32).clip(*self._range)
        return Selection(rows, wished, self.pool.relabelled(self.rows[rows], wished).targets)

    def values(self, targets: np.ndarray) -> np.ndarray:
        return self.task.values(torch.from_numpy(targets)).numpy()

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return self.task.strata(torch.from_numpy(targets)).numpy()

    def are_new(self, rows: np.ndarray, now: Selection) -> np.ndarray:
        """A set gains nothing from a row equal to one that it has, unless the pool has too few others."""
        fresh = ~np.isin(self._names[rows], self._names[now.rows])
        names = self.rows.bases if self.pool.real else np.arange(len(self.rows))
        return fresh if fresh.mean() > 0.5 else ~np.isin(names[rows], names[now.rows])

    def ranked(self, now: Selection, merits: np.ndarray) -> Selection:
        """By falling merit, but with each stratum's floor first."""
        now = now[np.argsort(-merits, kind="stable")]
        return now[np.argsort(~first_of_each(self.strata(now.targets), self._floors), kind="stable")]

    def cleaned(self, now: Selection) -> Selection:
        """With the teacher's labels. A class keeps its floor of the rows that are likeliest to be its own."""
        if self.task.classes is None:
            return self.selection(now.rows, self.aim[now.rows])
        now = now[np.argsort(-(self.aim[now.rows] * self.values(now.targets)).sum(1), kind="stable")]
        kept = first_of_each(strata := self.strata(now.targets), self._floors)
        return self.selection(now.rows, np.where(kept, strata, self.aim[now.rows].argmax(1))[:, None])

    def examples(self, now: Selection) -> Examples:
        return Examples(self.rows.x[now.rows], now.targets)

    def drafts(self, now: Selection) -> Drafts:
        """Stratum by stratum."""
        now = now[np.argsort(self.strata(now.targets), kind="stable")]
        return self.pool.relabelled(self.rows[now.rows], now.targets)
