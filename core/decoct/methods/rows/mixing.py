"""Synthetic rows: real ones with some columns taken from a neighbour, which keep every rule and copy nobody."""

from collections.abc import Callable

import numpy as np
import torch

from decoct.data.parallel import in_parallel
from decoct.evaluation.plans import workload
from decoct.learners.boosting import BOOSTING, affordable_bins, boosting_settings, train_boosters
from decoct.methods.rows.drafts import Drafts
from decoct.methods.rows.maker import RowMaker
from decoct.methods.rows.neighbours import near_rows
from decoct.numerics.resampling import first_copies
from decoct.progress import Tick, part

BORROWED = 0.2  # of the groups of tied columns, and at least one. More blurs what a learner needs.
# What is tried for a row, in turn, until it gives one that will do. Where all columns are tied, only a blend can.
WAYS = (*["mix"] * 4, *["blend"] * 4, *["mix with any", "blend with any"] * 4)
VARIANTS = 4  # of a row, among which the gentlest is chosen
MODEL_ROWS = 8_192  # that the booster which tells this learns from, and fewer where they are wide
MODEL_CELLS = 2**19
ASKED_ROWS = 2_048  # in one thread


def mixed_rows(
    maker: RowMaker, bases: np.ndarray, among: int, rng: np.random.Generator, tick: Tick
) -> tuple[Drafts, np.ndarray]:
    """A row for each of the real `bases`, made from the first `among`. The mask marks those that stayed copies."""
    neighbours = near_rows(_places(maker, among), maker.strata[:among], bases, maker.originals, part(tick, 0, 0.5))
    return _variants(maker, bases, neighbours, among, rng, part(tick, 0.5, 1))


def _variants(
    maker: RowMaker, bases: np.ndarray, neighbours: np.ndarray, among: int, rng: np.random.Generator, tick: Tick
) -> tuple[Drafts, np.ndarray]:
    # An earlier set's row is offered once as it is. Mixed anew in every update, it would drift ever further.
    originals = bases if maker.originals is None else maker.originals[bases]
    stays = maker.synthetic[bases] & (first_copies(originals) == np.arange(len(bases)))
    cells, waiting = maker.real.cells[bases], np.flatnonzero(~stays)
    for number, way in enumerate(WAYS):
        if not len(waiting):
            break
        tick(1 - 0.5**number)
        own, picks = cells[waiting], rng.integers(neighbours.shape[1], size=len(waiting))
        others = rng.integers(among, size=len(own)) if "any" in way else neighbours[waiting, picks]
        made = (_mixed if "mix" in way else _blended)(maker, own, maker.real.cells[others], rng)
        good = maker.will_do(made, own)
        cells[waiting[good]], waiting = made[good], waiting[~good]
    return maker.drafts(cells, bases), maker.are_copies(cells) & ~stays


def gentle_rows(
    maker: RowMaker, bases: np.ndarray, among: int, rng: np.random.Generator, tick: Tick
) -> tuple[Drafts, np.ndarray]:
    """As `mixed_rows`, but of several variants of each row, the one that changes a booster's answer least.

    The row keeps its label, so a borrowed cell that matters to it is noise, which puts a large set behind random rows.
    """
    if not 0 < maker.task.outputs <= BOOSTING.most_outputs["classification"]:
        return mixed_rows(maker, bases, among, rng, tick)
    neighbours = near_rows(_places(maker, among), maker.strata[:among], bases, maker.originals, part(tick, 0, 0.2))
    answers = _booster(maker, among)
    usual, least = answers(maker.real.x[bases]), np.full(len(bases), np.inf)
    for number in range(VARIANTS):  # one at a time, since wide rows take much memory
        step = part(part(tick, 0.2, 1), number / VARIANTS, (number + 1) / VARIANTS)
        made, copies = _variants(maker, bases, neighbours, among, rng, step)
        changes = np.where(copies, np.inf, ((answers(made.x) - usual) ** 2).sum(1))
        if number == 0:
            best = made
        gentler, least = changes < least, np.minimum(changes, least)
        for ours, theirs in zip((best.x, best.targets, best.cells), (made.x, made.targets, made.cells), strict=True):
            np.copyto(ours, theirs, where=gentler[:, None])
    return best, np.isinf(least)


def _booster(maker: RowMaker, among: int) -> Callable[[np.ndarray], np.ndarray]:
    seen = maker.real[: min(among, MODEL_ROWS, MODEL_CELLS // min(maker.real.x.shape[1], 512))]
    bins = affordable_bins(workload(len(seen), seen.x, maker.task).continuous)
    settings = boosting_settings(maker.task.outputs) | bins
    if len(seen) not in maker.boosters:
        maker.boosters[len(seen)] = train_boosters(maker.task, seen.x, seen.targets, settings)

    def answers(x: np.ndarray) -> np.ndarray:
        return np.column_stack([each.predict(x, num_threads=1) for each in maker.boosters[len(seen)]])

    return lambda x: np.concatenate(list(in_parallel(answers, np.array_split(x, 1 + len(x) // ASKED_ROWS))))


def _places(maker: RowMaker, rows: int) -> torch.Tensor:
    """Where rows are neighbours: ranks for amounts, so that no outlier counts for much, beside the categories."""
    ordered, x = [each.kind != "category" for each in maker.headings], maker.real.x[:rows]
    first = min((span.start for span in maker.preparation.domain.one_hots), default=x.shape[1])
    return torch.from_numpy(np.c_[maker.ranks[:rows, ordered], x[:, first:] / 2]).to(maker.device)


def _mixed(maker: RowMaker, own: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A label stays, and so do the features that a response is tied to."""
    draws = rng.random((len(own), maker.groups.max() + 1))
    if maker.task.classes is None:
        draws[:, maker.groups[maker.features :]] = np.inf
    borrowed = (draws <= draws.min(1, keepdims=True).clip(BORROWED, 1))[:, maker.groups]
    borrowed[:, maker.features :] = False
    return np.where(borrowed, others, own)


def _blended(maker: RowMaker, own: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """All amounts go the same part of the way, which keeps their orders and sums, and are rounded like the data."""
    amounts = np.array([each.kind in ("number", "time") for each in maker.headings])
    blend = own + rng.uniform(0.2, 0.8, (len(own), 1)) * (others - own)
    blend = np.where(amounts & ~np.isnan(blend), blend, own)
    raw, labels = maker.raw_of(blend), maker.labels_of(blend)
    return maker.cells_of(raw, None if labels is None else maker.preparation.shown_labels(raw, labels))
