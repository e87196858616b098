"""LD for an update of rows, in which an earlier set's rows are kept or dropped, and never moved.

They are too few to fit to. Points that are moved to serve them learn them by heart, and worse with every update.
"""

import numpy as np

from decoct.methods.contract import Fitted, Problem
from decoct.methods.picking import pick_rows
from decoct.progress import Tick

MINOR_SHARE = 0.1  # of the weight. Earlier rows that hold less cannot lead the fit far astray.
AMPLE_ROWS = 8  # for each point, as every job has. So many earlier rows are data like any other.


def needs_revising(problem: Problem) -> bool:
    if problem.maker is None or problem.earlier is None or problem.earlier.mean() < MINOR_SHARE:
        return False
    rows = np.flatnonzero(problem.earlier) if problem.originals is None else problem.originals[problem.earlier]
    return len(np.unique(rows)) < AMPLE_ROWS * problem.m


def revised_rows(problem: Problem, tick: Tick) -> Fitted:
    """Herded among the earlier rows and the new ones."""
    assert problem.maker is not None
    return problem.fitted(pick_rows(problem, problem.maker, np.random.default_rng(problem.options.seed), tick), {})
