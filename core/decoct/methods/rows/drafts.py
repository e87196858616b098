"""Rows that a method may ship."""

from dataclasses import dataclass

import numpy as np

from decoct.evaluation.scorer import Examples


@dataclass(frozen=True)
class Drafts:
    x: np.ndarray  # (k, width) float32, as a learner takes them
    targets: np.ndarray  # (k, t) float32
    cells: np.ndarray  # (k, columns): the features, and then the labels in their own units. See `decoct.data.coder`.
    bases: np.ndarray  # (k,) the real row that each is, or was made from

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: slice | np.ndarray) -> "Drafts":
        return Drafts(*(each[index] for each in vars(self).values()))

    @property
    def examples(self) -> Examples:
        return Examples(self.x, self.targets)


def joined(*drafts: Drafts) -> Drafts:
    return Drafts(*map(np.concatenate, zip(*(vars(each).values() for each in drafts), strict=True)))
