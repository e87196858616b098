"""BDC where the download is rows that must make sense, and must not train a learner worse than random rows."""

import numpy as np

from decoct.methods.bdc.points import matching_points
from decoct.methods.contract import Fitted, Problem
from decoct.methods.judging import can_judge, standings
from decoct.methods.picking import OFFERS_PER_POINT, pick_rows
from decoct.methods.rows.maker import RowMaker
from decoct.methods.rows.mending import Mender
from decoct.methods.rows.mixing import mixed_rows
from decoct.numerics.strata import first_of_each
from decoct.progress import Tick, part

TRIES = 3


def matching_rows(problem: Problem, maker: RowMaker, tick: Tick) -> Fitted:
    """With labels, sets are made until one is ahead of random rows in every learner, or else the best is given."""
    rng, tried = np.random.default_rng(problem.options.seed), []
    tries = problem.scaled(TRIES, 0.5) if can_judge(problem) else 1
    for number in range(tries):
        step, losses = part(tick, number / tries, (number + 1) / tries), {}
        if number == 0 and not maker.preparation.is_table and problem.options.output != "rows":
            # Plain numbers may move freely, which matches the kernel far more closely.
            moved = matching_points(problem, part(step, 0, 0.6))
            bases = np.flatnonzero(first_of_each(maker.strata, OFFERS_PER_POINT * np.array(problem.counts)))
            donors, _ = mixed_rows(maker, bases, len(problem.rows), rng, part(step, 0.6, 0.7))
            drafts, losses = Mender(maker, donors)(moved.points.rows, moved.points.targets), moved.losses
        else:
            drafts = pick_rows(problem, maker, rng, part(step, 0, 0.7))
        if not can_judge(problem):
            return problem.fitted(drafts, losses)
        (standing,) = standings(problem, maker.real.examples, [drafts.examples], None, part(step, 0.7, 1))
        if standing.is_ahead:
            return problem.fitted(drafts, losses)
        tried.append((standing.merit, drafts, losses))
    return problem.fitted(*max(tried, key=lambda each: each[0])[1:])
