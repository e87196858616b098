"""Improves a set with its learners in the loop: rows that they get wrong come in, and rows that teach nothing leave."""

import math
from dataclasses import dataclass, replace

import numpy as np

from decoct.evaluation.scorer import Examples
from decoct.learners.parallel import Fits
from decoct.methods.ld.advice import Advice, advise
from decoct.methods.ld.balance import Balance
from decoct.methods.ld.pupils import Exam, Pupils
from decoct.methods.ld.syllabus import Selection, Syllabus
from decoct.progress import Tick, part

SMALL_SET = 400  # rows. In such a set one step can undo much, so it is kept only if it helps.
CAREFUL = 0.3  # of a larger set's steps, the last, are kept only then too
EXCHANGED = 0.12  # of the set, in the first step
GENTLY_EXCHANGED = 0.05  # where responses serve smooth learners too, whose fit a longer step undoes
SLOWING = 0.85  # the last step is this much smaller
HEAT = 0.03  # a first step is kept if it loses less than this share
SURENESS = 40.0  # the power of the teacher's chance in a row's odds. It falls while the pupils are too sure themselves.
DIVERGENCE = 0.8  # of their probabilities from the teacher's, over that which random rows give: what is aimed at
CALIBRATION = 0.3  # that divergence's weight in the loss
SPARES = 3  # times as many rows are lined up as will come in, for `Balance` to choose among


@dataclass(frozen=True)
class Pace:
    judges: int  # rows that the pupils are asked about, and among which new ones are found
    choosiness: float  # the log odds of staying, between the most and the least needed row
    response_step: float


SMALL_PACE, LARGE_PACE = Pace(8_000, 12, 0.15), Pace(4_000, 20, 0.5)


def pace_for(m: int) -> Pace:
    return SMALL_PACE if m <= SMALL_SET else replace(LARGE_PACE, judges=max(LARGE_PACE.judges, 2 * m))


@dataclass(frozen=True)
class Marked:
    """A set with its exam."""

    selection: Selection
    judges: np.ndarray
    exam: Exam
    loss: float
    divergence: float


class Lessons:
    def __init__(
        self, syllabus: Syllabus, pupils: Pupils, random: Examples, rng: np.random.Generator, fits: Fits, tick: Tick
    ) -> None:
        """A set is marked against the `random` rows, which are as many."""
        self._syllabus, self._pupils, self._rng, self._fits = syllabus, pupils, rng, fits
        self._pace, self._small = pace_for(len(random.x)), len(random.x) <= SMALL_SET
        self._first_judges = judges = self._draw()
        usual = pupils.sit(random, syllabus.rows.x[judges], fits, tick)
        truth = syllabus.truth[judges]
        self._usual = pupils.gaps(usual, truth), pupils.slips(usual, truth), pupils.divergence(usual, truth)

    def improve(
        self, starts: list[Selection], steps: int, lasting: float, balance: Balance | None, tick: Tick
    ) -> tuple[list[Selection], list[float]]:
        """The sets worth trying, and the losses, from the best of the `starts`. A `lasting` share of it stays."""
        tried = [self._mark(each, self._first_judges, part(tick, 0, 0)) for each in starts]
        now = best = early = min(tried, key=lambda each: each.loss)
        lasting_rows = self._rng.permutation(now.selection.rows)[: round(lasting * len(now.selection.rows))]
        curve, advice, sureness = [now.loss], None, SURENESS
        for step in range(steps):
            tick(step / steps)
            size = 1 - SLOWING * step / steps
            sureness = min(SURENESS, sureness * math.exp(max(-0.5, min(0.5, DIVERGENCE - now.divergence))))
            advice = advice or advise(self._syllabus, now.selection, now.exam, now.judges, sureness, small=self._small)
            changed = self._changed(now, advice, size, lasting_rows, balance)
            # A large set would soon learn one sample of judges, so it gets new ones until the last steps.
            careful = self._small or step >= (1 - CAREFUL) * steps
            judges, exam_tick = now.judges if careful else self._draw(), part(tick, step / steps, (step + 1) / steps)
            found = self._mark(changed, judges, exam_tick)
            if not careful or found.loss < now.loss + HEAT * size:
                now, advice = found, None
            best = now if not careful or now.loss < best.loss else best
            early = now if step == steps // 4 else early  # nearer to a sample, which some learners need
            curve.append(now.loss)
        return [best.selection, *([early.selection] if lasting else [])], curve

    def _draw(self) -> np.ndarray:
        return self._rng.permutation(len(self._syllabus.pool.rows))[: self._pace.judges]

    def _mark(self, selection: Selection, judges: np.ndarray, tick: Tick) -> Marked:
        """The loss is the log of the mean gap to the teacher over random rows', plus what is worse than theirs."""
        syllabus, (usual_gaps, usual_slips, usual_divergence) = self._syllabus, self._usual
        exam = self._pupils.sit(syllabus.examples(selection), syllabus.rows.x[judges], self._fits, tick)
        truth = syllabus.truth[judges]
        gaps = self._pupils.gaps(exam, truth)
        divergence = self._pupils.divergence(exam, truth) / max(usual_divergence, 1e-6)
        behind = np.r_[gaps - usual_gaps, self._pupils.slips(exam, truth) - usual_slips]
        setbacks = behind.clip(0).sum() / usual_gaps.mean() + max(0, divergence - (1 + DIVERGENCE) / 2)
        loss = math.log(gaps.mean() / usual_gaps.mean()) + CALIBRATION * math.log(divergence or 1) + float(setbacks)
        return Marked(selection, judges, exam, loss, divergence)

    def _changed(
        self, marked: Marked, advice: Advice, size: float, lasting_rows: np.ndarray, balance: Balance | None
    ) -> Selection:
        """Adding Gumbel noise to log odds, and taking the highest, draws without replacement."""
        syllabus, now, judges, m = self._syllabus, marked.selection, marked.judges, len(marked.selection.rows)
        if syllabus.task.classes is None:
            now = syllabus.selection(now.rows, now.wished + self._pace.response_step * size * advice.shift)
        free, odds = (
            np.flatnonzero(syllabus.are_new(judges, now)),
            advice.odds + self._rng.gumbel(size=advice.odds.shape),
        )
        if not len(free):
            return now
        count = max(1, round((EXCHANGED if marked.exam.beside is None else GENTLY_EXCHANGED) * size * m))
        picks = free[np.argsort(-odds[free].max(1))[: SPARES * count]]
        labels = syllabus.aim[judges[picks]] if syllabus.task.classes is None else odds[picks].argmax(1)[:, None]
        new = syllabus.selection(judges[picks], labels)
        staying = self._pace.choosiness * advice.need - self._rng.gumbel(size=m) + 100 * np.isin(now.rows, lasting_rows)
        ranked = syllabus.ranked(now + new, np.r_[staying, np.where(np.arange(len(picks)) < count, 1e3, -1e3)])
        if balance is None:
            return ranked[:m]
        movable = np.isin(ranked.rows[:m], new.rows) | (np.arange(m) >= m - (SPARES - 1) * count)
        now = ranked[
            balance.choose(ranked.rows, syllabus.values(ranked.targets), syllabus.strata(ranked.targets), movable)
        ]
        if self._small or not syllabus.task.has_quantities:  # a small set's pupils include the linear model
            return now
        return syllabus.selection(now.rows, now.wished - balance.excess(now.rows, now.targets))
