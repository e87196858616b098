"""The real rows as cells, their rules, and what a synthetic row must satisfy."""

from functools import cached_property
from typing import Any

import numpy as np

from decoct.data.arrays import blocks
from decoct.data.coder import Coder, Heading
from decoct.data.hashing import hash_rows
from decoct.data.preparation import Preparation
from decoct.data.scaling import nearest_of
from decoct.data.source import Raw
from decoct.encoders.interface import EncodedRows
from decoct.methods.rows.drafts import Drafts
from decoct.methods.rows.neighbours import ranks
from decoct.rules import find_rules, tied_groups
from decoct.tasks.task import Task


class RowMaker:
    def __init__(
        self,
        preparation: Preparation,
        coder: Coder,
        task: Task,
        raw: Raw,
        labels: np.ndarray | None,
        data: EncodedRows,
        originals: np.ndarray | None,
        synthetic: np.ndarray,
    ) -> None:
        """Of the shuffled rows `data`, which are `raw` with `labels`. Those of an earlier set may be `synthetic`.

        `originals` are as in `Problem`. A row's copies are no evidence for a rule, and do not make it a common row.
        """
        self.originals, self.synthetic = originals, synthetic
        self.boosters: dict[int, list[Any]] = {}  # by the number of rows that they were fitted to
        distinct = slice(None) if originals is None else np.unique(originals)
        self.preparation, self.task, self.device, self._coder = preparation, task, data.rows.device, coder
        self.features = len(coder.headings)  # the cells after these hold the labels
        targets, self.strata = data.targets.cpu().numpy(), task.strata(data.targets).cpu().numpy()
        names = coder.label_names or [f"label {each}" for each in range(targets.shape[1])]
        self.headings = [
            *coder.headings,
            *(Heading(each, "number" if task.has_quantities else "category") for each in names),
        ]
        self.real = Drafts(data.rows.cpu().numpy(), targets, self.cells_of(raw, labels), np.arange(len(targets)))
        self.rules = find_rules(self.real.cells[distinct], self.headings)
        self.groups = tied_groups(self.rules, self.headings)
        self._occurring_once = [
            np.union1d(_occurring_once(each), each[synthetic[distinct]])
            for each in self._hashes(self.real.cells[distinct])
        ]

    @cached_property
    def ranks(self) -> np.ndarray:
        """Of the real rows' cells."""
        return ranks(self.real.cells, self.real.cells)

    def cells_of(self, raw: Raw, labels: np.ndarray | None) -> np.ndarray:
        cells = self._coder.read(raw)
        if labels is None:
            return cells
        return np.c_[cells, labels if self.task.classes is None else self.task.to_targets(labels)]

    def labels_of(self, cells: np.ndarray) -> np.ndarray | None:
        exact = cells[:, self.features :]
        labels = self.task.to_labels(exact)
        return labels if labels is None or not self.task.has_quantities else exact.reshape(labels.shape).copy()

    def raw_of(self, cells: np.ndarray) -> Raw:
        return self._coder.write(cells[:, : self.features], self.labels_of(cells))

    def drafts(self, cells: np.ndarray, bases: np.ndarray) -> Drafts:
        x = self.preparation.apply(self._coder.write(cells[:, : self.features]))
        return Drafts(x, self._targets(cells), cells, bases)

    def with_labels(self, features: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The cells of the `features`, with the labels of real rows that are nearest to `targets`."""
        labels = map(nearest_of, self._label_values, self.task.to_units(targets).T)
        return np.column_stack([features[:, : self.features], *labels])

    def relabelled(self, drafts: Drafts, targets: np.ndarray) -> Drafts:
        """With the valid labels nearest to `targets`, in the rows where that breaks no rule."""
        cells = self.with_labels(drafts.cells, targets)
        if self.task.classes is None:  # a response that is tied to other columns has no room to move
            tied = self.features + np.flatnonzero(np.bincount(self.groups)[self.groups[self.features :]] > 1)
            cells[:, tied] = drafts.cells[:, tied]
        cells = np.where(self.will_do(cells, drafts.cells, self.features)[:, None], cells, drafts.cells)
        return Drafts(drafts.x, self._targets(cells), cells, drafts.bases)

    def will_do(self, cells: np.ndarray, before: np.ndarray, changed_from: int = 0) -> np.ndarray:
        """Which rows are no copies, and keep each rule that they kept `before`."""
        good = ~self.are_copies(cells)
        cells, before = np.asfortranarray(cells), np.asfortranarray(before)
        for rule in (each for each in self.rules if max(each.columns) >= changed_from):
            good &= rule.kept(cells) | ~rule.kept(before)
        return good

    def are_copies(self, cells: np.ndarray) -> np.ndarray:
        """Of a real row that occurs once, or of an earlier set's row, which would otherwise multiply."""
        pairs = zip(self._hashes(cells), self._occurring_once, strict=True)
        return np.any([once[np.searchsorted(once, hashes)] == hashes for hashes, once in pairs], axis=0)

    @cached_property
    def _label_values(self) -> list[np.ndarray]:
        return [np.unique(each) for each in self.real.cells[:, self.features :].T]

    def _targets(self, cells: np.ndarray) -> np.ndarray:
        return self.task.from_units(cells[:, self.features :]).astype(np.float32)

    def _hashes(self, cells: np.ndarray) -> np.ndarray:
        """Of the whole row, and of the features alone: another label does not hide whose row it is."""
        hashes = np.empty((2, len(cells)), np.uint64)
        for block in blocks(*cells.shape):
            some = np.where(np.isnan(cells[block]), np.inf, cells[block]) + 0.0
            hashes[:, block] = hash_rows(some), hash_rows(some[:, : self.features])
        return hashes


def _occurring_once(hashes: np.ndarray) -> np.ndarray:
    """Sorted, and ending in a hash that none exceeds."""
    distinct, counts = np.unique(hashes, return_counts=True)
    return np.append(distinct[counts == 1], ~np.uint64(0))
