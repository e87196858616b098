"""LD for real learners: makes several sets, tries each on validation rows, and gives the best."""

import numpy as np

from decoct.evaluation.scorer import Examples
from decoct.evaluation.trial import Standing
from decoct.learners import LEARNERS
from decoct.learners.learner import Setting
from decoct.learners.parallel import side_by_side
from decoct.methods.contract import Fitted, Problem
from decoct.methods.judging import standings, without_validation
from decoct.methods.ld.balance import Balance
from decoct.methods.ld.choice import best_set
from decoct.methods.ld.lessons import SMALL_SET, Lessons, pace_for
from decoct.methods.ld.pools import LatentPool, Pool, RowPool
from decoct.methods.ld.pupils import pupils_for
from decoct.methods.ld.syllabus import Syllabus
from decoct.methods.ld.teacher import teach
from decoct.methods.rows.drafts import Drafts, joined
from decoct.options import WORK
from decoct.progress import Tick, part

MOST_OUTPUTS = 128  # beyond it a booster takes too long to be in the loop
FEW_POINTS = 256  # for each output. With more, moving them by gradients gains little, and misleads trees.
LESSON_SECONDS = 4.5  # of one core, by the learners' estimates
USUAL_SET, GROWTH = 2_000, 0.5  # beyond that size, the seconds grow by this power of it
FEWEST_STEPS, MOST_STEPS = 6, 200
ROWS_PER_STEP = 40  # on little data, more steps only learn the teacher's errors
LASTING = 0.4  # of a large set stays a fair sample: only boosting learns well from hard rows alone


def serve_learners(problem: Problem, tick: Tick) -> Fitted:
    rng, rest = np.random.default_rng(problem.options.seed), without_validation(problem)
    kind = LatentPool if problem.maker is None else RowPool
    if rest is None or problem.options.objective == "elbo":
        return problem.fitted(*kind(problem, rng, part(tick, 0, 0.1)).smooth(part(tick, 0.1, 1)))
    pool, smooth = kind(rest, rng, part(tick, 0, 0.05)), []
    taught: list[Drafts] = []
    losses: dict[str, list[float]] = {}
    if _gradients_help(problem):
        drafts, losses = pool.smooth(part(tick, 0.05, 0.35))
        smooth.append(drafts)
    data, plain = pool.examples(problem), pool.plain(rng, part(tick, 0.35, 0.4))
    if problem.task.takes_lessons and problem.task.outputs <= MOST_OUTPUTS:
        taught, losses["lessons"] = _taught(problem, pool, data, plain, smooth, rng, part(tick, 0.4, 0.9))
    named = problem.options.learner if problem.learner else None

    def trial(sets: list[Drafts], step: Tick) -> list[Standing]:
        return standings(problem, data, [each.examples for each in sets], named, step)

    return problem.fitted(best_set([*taught, *smooth], plain, trial, problem.task, rng, part(tick, 0.9, 1)), losses)


def _gradients_help(problem: Problem) -> bool:
    no_lessons = problem.task.outputs > MOST_OUTPUTS or not problem.task.takes_lessons
    if no_lessons or (problem.learner and problem.learner.stand_ins):
        return True
    no_term_for_it = problem.options.learner == "boosting" and problem.task.classes is None
    return problem.m <= FEW_POINTS * problem.task.outputs and not no_term_for_it


def _taught(
    problem: Problem,
    pool: Pool,
    data: Examples,
    plain: Drafts,
    smooth: list[Drafts],
    rng: np.random.Generator,
    tick: Tick,
) -> tuple[list[Drafts], list[float]]:
    """The sets that lessons give, and their loss curve."""
    task, options, cut, m = problem.task, problem.options, len(data.x) - problem.judging, problem.m
    setting, rows = Setting(task, m, options.seed, problem.rows.device), joined(pool.rows, plain, *smooth)
    pupils, seconds = pupils_for(problem, setting, data.x, pace_for(m).judges, small=m <= SMALL_SET)
    # The steps follow from the sizes alone, so that a seed repeats.
    searches = m <= SMALL_SET and problem.learner is not None  # such a set goes on gaining from lucky steps
    allowed = LESSON_SECONDS * max(1 + searches, (m / USUAL_SET) ** GROWTH)
    steps = min(allowed / seconds, MOST_STEPS, len(data.x) / ROWS_PER_STEP)
    for each in (LEARNERS["boosting"], LEARNERS["forest"], LEARNERS["linear"], *pupils.others):
        each.model(setting)  # which loads its library
    with side_by_side() as fits:
        work = WORK[options.effort]
        taught = teach(setting, data[:cut], data[cut:], rows.x, work, fits, part(tick, 0, 0.2), small=m <= SMALL_SET)
        syllabus = Syllabus(task, pool, rows, taught, _floors(problem))
        sample, *moved = (syllabus.selection(each) for each in np.arange(len(pool.rows), len(rows)).reshape(-1, m))
        # Lessons can bring trees round to a smooth set, but not smooth learners round to a sample.
        starts = moved if moved and problem.learner is None else [syllabus.cleaned(sample), *moved]
        lasting = LASTING * (m > SMALL_SET and options.learner != "boosting")
        balance = Balance(rows.x, taught.linear, m) if options.learner in ("any", "linear") else None
        lessons = Lessons(syllabus, pupils, data[:m], rng, fits, part(tick, 0.2, 0.2))
        found, curve = lessons.improve(
            starts, problem.scaled(max(FEWEST_STEPS, steps)), lasting, balance, part(tick, 0.2, 1)
        )
    return [syllabus.drafts(each) for each in found], curve


def _floors(problem: Problem) -> list[int]:
    """Without `ipc`, a class may give up most of its rows to others that need them."""
    least = problem.options.traits.class_floor
    return problem.counts if problem.options.ipc else [min(each, max(least, each // 4)) for each in problem.counts]
