"""Rows with the data's distribution: herded among synthetic or real ones, on the kernel and on `Thresholds`."""

import numpy as np
import torch
from torch import Tensor

from decoct.methods.contract import Problem
from decoct.methods.herding import herd
from decoct.methods.kernels import joint_kernel
from decoct.methods.parts import Part, parts
from decoct.methods.rows.drafts import Drafts, joined
from decoct.methods.rows.maker import RowMaker
from decoct.methods.rows.mixing import gentle_rows
from decoct.methods.rows.neighbours import ranks
from decoct.methods.rows.thresholds import IN_ALL, Thresholds
from decoct.numerics.blocks import block_rows
from decoct.numerics.kernels.joint import with_labels
from decoct.numerics.kernels.sums import kernel_sums
from decoct.progress import Tick, part

OFFERS_PER_POINT, FEWEST_OFFERS = 8, 3_072
OFFERS_PER_ROW = 4  # synthetic ones, at most
PASSES = 8


def pick_rows(
    problem: Problem, maker: RowMaker, rng: np.random.Generator, tick: Tick, per_point: float = OFFERS_PER_POINT
) -> Drafts:
    real, pieces = problem.options.output == "rows", list(parts(problem.rows, problem.members, problem.counts))
    per_point = max(per_point, problem.scaled(FEWEST_OFFERS, 0.5) / problem.m)
    sizes = [min(round(per_point * each.m), len(each.rows) * (1 if real else OFFERS_PER_ROW)) for each in pieces]
    places = [
        torch.arange(size, device=maker.device) % len(each.rows) for each, size in zip(pieces, sizes, strict=True)
    ]
    bases = torch.cat([each.rows[at] for each, at in zip(pieces, places, strict=True)]).cpu().numpy()
    if real:
        pool, copies = maker.real[bases], np.zeros(len(bases), bool)
    else:
        pool, copies = gentle_rows(maker, bases, len(problem.rows), rng, part(tick, 0, 0.3))
    if problem.earlier is not None and (are_new := ~problem.earlier[bases]).sum() < 2 * copies[are_new].sum():
        copies &= ~are_new  # few others could be made of the new rows, and an earlier set must not take their share
    herder, pool_ranks, found, done = Herder(problem, maker), ranks(pool.cells, maker.real.cells), [], 0
    for piece, at in zip(pieces, places, strict=True):
        span = slice(done, done := done + len(at))
        given = (torch.from_numpy(each[span]).to(maker.device) for each in (pool.x, pool.targets, pool_ranks, copies))
        picks = herder.pick(
            piece, piece.cells[at], *given, tick=part(part(tick, 0.3, 1), span.start / len(pool), done / len(pool))
        )
        found.append(pool[span][picks.cpu().numpy()])
    return joined(*found)


class Herder:
    """Picks a set part by part. Each part also makes up for the thresholds that those before it missed."""

    def __init__(self, problem: Problem, maker: RowMaker) -> None:
        self._problem, self._kernel = problem, joint_kernel(problem, problem.rows)
        self._ranks = torch.from_numpy(maker.ranks).to(maker.device)
        self._thresholds = Thresholds(self._ranks)
        width = self._features(self._ranks[:1], problem.targets[:1]).shape[1]
        self._owed = problem.rows.new_zeros(len(problem.counts), width)  # for each stratum, a sum of features

    def pick(
        self, piece: Part, cells: Tensor, x: Tensor, targets: Tensor, ranked: Tensor, copies: Tensor, *, tick: Tick
    ) -> Tensor:
        """Positions among these offers. The thresholds count within each stratum, and again over all of them."""
        problem, offers, seen = self._problem, with_labels(x, targets), self._features(ranked, targets)
        for rows, weights in zip(
            *(each.split(block_rows(IN_ALL)) for each in (piece.rows, piece.weights)), strict=True
        ):
            features = self._features(self._ranks[rows], problem.targets[rows])
            self._owe(problem.targets[rows], features * (piece.m * weights[:, None]))
        strata, data = problem.task.strata(targets), problem[piece.rows]
        gram = self._kernel(offers, offers).addcmul_(seen @ seen.T, 1.0 + (strata[:, None] == strata))
        means = kernel_sums(
            self._kernel, offers, with_labels(data.rows, data.targets), piece.weights, part(tick, 0, 0.3)
        )
        means += (seen * (self._owed[strata] + self._owed.sum(0))).sum(1) / piece.m
        picks = herd(gram, means, cells, piece.m, problem.scaled(PASSES), problem.generator, part(tick, 0.3, 1), copies)
        self._owe(targets[picks], -seen[picks])
        return picks

    def _features(self, ranked: Tensor, targets: Tensor) -> Tensor:
        return self._thresholds(ranked, self._problem.task.responses(targets))

    def _owe(self, targets: Tensor, features: Tensor) -> None:
        """By a product, whose sums have a fixed order on every device."""
        strata = self._problem.task.strata(targets)
        present = strata.unique()
        self._owed[present] += (present[:, None] == strata).float() @ features
