"""What LD's sets for real learners are made of: rows of the user's own columns, or else latent points."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
import torch

from decoct.encoders.layers import Rescale, rescaling, run
from decoct.evaluation.scorer import Examples
from decoct.methods.contract import Problem
from decoct.methods.ld.smooth import smooth_points
from decoct.methods.picking import pick_rows
from decoct.methods.rows.drafts import Drafts, joined
from decoct.methods.rows.mending import Mender
from decoct.methods.rows.mixing import gentle_rows
from decoct.methods.rows.neighbours import near_rows
from decoct.numerics.strata import first_of_each
from decoct.progress import Tick

POOL_ROWS, POOL_NUMBERS = 24_576, 2**24
ROWS_PER_POINT = 6  # in the pool of a large set
PLAIN_OFFERS = 3  # for each point of a large set, whose herded rows are only a start and a fallback
RAREST = 0.3  # a class has at least this share of what it would have if all were equal


class Pool(ABC):
    """Rows in random order, with enough of each stratum for its points."""

    def __init__(self, problem: Problem, rng: np.random.Generator, tick: Tick) -> None:
        self._problem, self.real = problem, problem.options.output == "rows"
        strata, counts = problem.task.strata(problem.targets).cpu().numpy(), np.array(problem.counts)
        size = max(
            min(problem.scaled(POOL_ROWS, 0.5), POOL_NUMBERS // problem.rows.shape[1]), ROWS_PER_POINT * problem.m
        )
        sizes = np.bincount(strata)
        wanted = np.maximum(size * np.maximum(sizes / len(strata), RAREST / len(sizes)), 2 * counts).astype(int)
        # One real row can be the base of several synthetic ones.
        again = np.tile(np.arange(len(strata)), 1 if self.real else 3)
        self.rows = self._made_from(rng.permutation(again[first_of_each(strata[again], wanted)]), strata, rng, tick)
        self.strata = strata[self.rows.bases]

    @abstractmethod
    def _made_from(self, bases: np.ndarray, strata: np.ndarray, rng: np.random.Generator, tick: Tick) -> Drafts: ...

    @abstractmethod
    def examples(self, problem: Problem) -> Examples:
        """The real rows, in the pool's form."""

    @abstractmethod
    def smooth(self, tick: Tick) -> tuple[Drafts, dict[str, list[float]]]:
        """The set that gradients give, and its loss curve."""

    def plain(self, rng: np.random.Generator, tick: Tick) -> Drafts:
        """A set as near to random rows as may be shipped."""
        return self.rows[first_of_each(self.strata, np.array(self._problem.counts))]

    def relabelled(self, drafts: Drafts, targets: np.ndarray) -> Drafts:
        return drafts if self.real else replace(drafts, targets=targets)


class RowPool(Pool):
    def _made_from(self, bases: np.ndarray, strata: np.ndarray, rng: np.random.Generator, tick: Tick) -> Drafts:
        assert self._problem.maker is not None
        self._maker = self._problem.maker
        if self.real:
            return self._maker.real[bases]
        made, copies = gentle_rows(self._maker, bases, len(strata), rng, tick)
        order = np.argsort(copies, kind="stable")  # a copy stays only where its class has nothing else
        return made[order[~copies[order] | first_of_each(strata[bases[order]], np.array(self._problem.counts))]]

    def examples(self, problem: Problem) -> Examples:
        return self._maker.real.examples

    def smooth(self, tick: Tick) -> tuple[Drafts, dict[str, list[float]]]:
        problem = self._problem
        if not isinstance(problem.codec.encoder, Rescale):  # learners will see every column, whatever p is
            codec = rescaling(problem.rows.mean(0), problem.rows.new_ones(()))
            problem = replace(problem, codec=codec, latents=run(codec.encoder, problem.rows))
        mender = Mender(self._maker, self.rows)

        def mend(rows: torch.Tensor, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            found = mender(rows, targets)
            return rows.new_tensor(found.x), rows.new_tensor(found.targets)

        points, chosen, losses, _ = smooth_points(problem, tick, mend if self._maker.rules else None)
        return mender(points.rows, points.targets) if chosen is None else self._maker.real[chosen.cpu().numpy()], losses

    def plain(self, rng: np.random.Generator, tick: Tick) -> Drafts:
        """Herded, where it may have to serve every learner."""
        if self._problem.learner is None:
            return pick_rows(self._problem, self._maker, rng, tick, PLAIN_OFFERS)
        if self.real:
            return super().plain(rng, tick)
        strata, counts = self._maker.strata[: len(self._problem.rows)], np.array(self._problem.counts)
        made, copies = gentle_rows(self._maker, np.flatnonzero(first_of_each(strata, counts)), len(strata), rng, tick)
        either = joined(made[~copies], self.rows)
        return either[first_of_each(strata[either.bases], counts)]

    def relabelled(self, drafts: Drafts, targets: np.ndarray) -> Drafts:
        return drafts if self.real else self._maker.relabelled(drafts, targets)


class LatentPool(Pool):
    def _made_from(self, bases: np.ndarray, strata: np.ndarray, rng: np.random.Generator, tick: Tick) -> Drafts:
        """Each is the mean of a real row and two of its neighbours."""
        data, near = (
            self.examples(self._problem),
            near_rows(self._problem.latents, strata, bases, self._problem.originals, tick),
        )
        members = np.c_[bases, rng.permuted(near, axis=1)[:, : 0 if self.real else 2]]
        targets = self._problem.task.nearest_valid(torch.from_numpy(data.targets[members].mean(1)))
        return _without_cells(data.x[members].mean(1), targets.numpy(), bases)

    def examples(self, problem: Problem) -> Examples:
        return Examples(problem.latents.cpu().numpy(), problem.targets.cpu().numpy())

    def smooth(self, tick: Tick) -> tuple[Drafts, dict[str, list[float]]]:
        points, chosen, losses, _ = smooth_points(self._problem, tick)
        bases = np.zeros(len(points.latents), np.int64) if chosen is None else chosen.cpu().numpy()
        return _without_cells(points.latents.cpu().numpy(), points.targets.cpu().numpy(), bases), losses


def _without_cells(x: np.ndarray, targets: np.ndarray, bases: np.ndarray) -> Drafts:
    return Drafts(x, targets, np.empty((len(x), 0)), bases)
