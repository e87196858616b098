"""Makes points that were moved freely keep the rules."""

import numpy as np
import torch

from decoct.methods.rows.drafts import Drafts
from decoct.methods.rows.maker import RowMaker
from decoct.methods.rows.neighbours import ranks
from decoct.numerics.distances import nearest
from decoct.rules.rule import Rule

DONOR_ROWS = 8_192


class Mender:
    """A point that breaks a rule takes that rule's columns from a synthetic row of its stratum."""

    def __init__(self, maker: RowMaker, pool: Drafts) -> None:
        strata = maker.strata[pool.bases]
        some = np.union1d(np.arange(len(pool))[:DONOR_ROWS], np.unique(strata, return_index=True)[1])
        self._maker, self._donors = maker, pool[some]
        self._strata, self._ranks = maker.strata[self._donors.bases], ranks(self._donors.cells, maker.real.cells)

    def __call__(self, rows: torch.Tensor, targets: torch.Tensor) -> Drafts:
        maker, donors, strata = self._maker, self._donors, self._maker.task.strata(targets).cpu().numpy()
        x, labels = rows.cpu().numpy(), targets.cpu().numpy()
        last = donors[self._nearest(np.c_[x, labels], strata, np.c_[donors.x, donors.targets])]
        # Numbers do not say which pooled rare category is meant. Where the donor's are the same, its cell does.
        own, alike = np.split(maker.cells_of(maker.preparation.restore(np.r_[x, last.x]), None), 2)
        cells = maker.with_labels(np.where(own == alike, last.cells[:, : maker.features], own), labels)
        for rule in maker.rules:  # from the donor that is nearest in those columns
            if len(broken := np.flatnonzero(~rule.kept(cells))):
                columns = self._columns(rule)
                ours = ranks(cells[np.ix_(broken, columns)], maker.real.cells[:DONOR_ROWS, columns])
                found = self._nearest(
                    ours, strata[broken], self._ranks[:, columns] + 1e3 * ~rule.kept(donors.cells)[:, None]
                )
                cells[np.ix_(broken, columns)] = donors.cells[np.ix_(found, columns)]
        # Mending one rule can break another. Taking ever more columns from one donor must come to an end.
        borrowed, taken = np.zeros(cells.shape, bool), -1
        while taken < (taken := int(borrowed.sum())):
            for rule in maker.rules:
                if (broken := ~rule.kept(cells)).any():
                    borrowed[np.ix_(broken, self._columns(rule))] = True
                    cells = np.where(borrowed, last.cells, cells)
        return maker.drafts(np.where(maker.are_copies(cells)[:, None], last.cells, cells), last.bases)

    def _columns(self, rule: Rule) -> np.ndarray:
        """Its own, and all that are tied to them."""
        groups = self._maker.groups
        return np.flatnonzero(np.isin(groups, groups[list(rule.columns)]))

    def _nearest(self, ours: np.ndarray, strata: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        found = np.zeros(len(ours), int)
        for stratum in np.unique(strata):
            members, asking = np.flatnonzero(self._strata == stratum), strata == stratum
            found[asking] = members[
                nearest(*(torch.from_numpy(each).float() for each in (ours[asking], theirs[members]))).numpy()
            ]
        return found
