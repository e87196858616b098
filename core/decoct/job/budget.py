"""`budget`: the width, the precision and the number of points with which compact.zip does most in so many bytes.

No size is worked out by formula. Real rows stand in for the points, and are packed as the result will be.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from decoct.encoders.choice import WIDTHS, Judge
from decoct.encoders.cosines import fit_cosines
from decoct.encoders.interface import Codec, EncodedRows, Training
from decoct.encoders.layers import Rescale, run
from decoct.encoders.pca import principal_axes
from decoct.encoders.telling import telling_codecs
from decoct.errors import InputError
from decoct.job.contents import bare_result
from decoct.job.download import as_download
from decoct.job.record import Download, Job, Precision
from decoct.job.rounding import FULL, finished, with_rounded_decoder
from decoct.job.uses import gives_exact_rows
from decoct.methods.contract import Distilled
from decoct.progress import Tick, part
from decoct.result.storage import compact_bytes

# The first precision at which the set fits is taken. Where bytes are short, they buy more as points than as digits, so
# an ample one must fit enough of them. A learner needs only the shapes of things, and a distribution their edges too.
AMPLE = FULL, Precision(6, 10, 16, cosines=48), Precision(3, 7, 8, cosines=32)
LEAN = {
    "ld": (Precision(2, 1, 3, cosines=4),),
    "bdc": (Precision(2, 6, 4, cosines=32), Precision(1.5, 3, 3, cosines=12)),
}
LEAST = Precision(1, 1, 1, cosines=4)
MARGIN, SPARE_BYTES = 1.02, 128  # for what the fitted set and its settings may take beyond the rows that stand in
DRAFT_POINTS = 512  # beyond these, bytes are taken to grow in proportion
HALVINGS = 8  # in the search for the finest points that fit
# What a set of m points loses beside all the rows, times the root of m; see `_shortfall`.
DISTANCE_LOSS, ERROR_LOSS, IMAGE_LOSS = 0.4, 0.7, 1.0
ENOUGH_POINTS, ENOUGH_FOR_EACH = 300, 30  # in all, and for each class: beyond them, LD gains more from width


class Plan(NamedTuple):
    shortfall: float
    codec: Codec
    precision: Precision
    m: int


def spend(job: Job, usual: Codec, training: Training, budget: int) -> tuple[Codec, Precision, np.ndarray]:
    """The codec, the precision and the points of each stratum. `usual` is the codec that no budget would give."""
    most = int(job.counts.sum())
    least, judge = len(job.counts) if job.options.chooses_m else most, Judge(training, most)
    enough = max(least, min(most, max(ENOUGH_POINTS, ENOUGH_FOR_EACH * job.task.outputs)))
    if job.options.traits.keeps_distribution or job.options.draws_images:  # which gain from every point
        enough = most
    best, worse, smallest = None, 0, math.inf
    for candidate in _narrower(job, usual, judge.training):
        for precision in (*AMPLE, *LEAN[job.options.method], LEAST):
            training.tick(0.0)
            codec = finished(job, candidate, precision)
            size = _draft_sizes(job, codec, precision)
            if m := _most_that_fit(size, enough if precision in AMPLE else least, most, budget):
                break
        else:
            smallest = min(smallest, size(least))
            continue
        shortfall = _shortfall(job, judge, with_rounded_decoder(job, codec, precision), m)
        worse += 1
        if best is None or shortfall < best.shortfall:
            best, worse = Plan(shortfall, codec, precision, m), 0
        if (m >= enough and precision != LEAST) or worse == 2:  # narrower ones buy nothing more
            break
    if best is None:
        raise _too_small(job, budget, smallest)
    return best.codec, best.precision, job.counts if best.m == most else np.array(job.counts_of(best.m))


def within_budget(job: Job, budget: int, fit: Callable[[Job, list[int], Tick], Distilled], tick: Tick) -> Download:
    """The points take what bytes are left as digits. Exact rows that turn out too large are fitted again, fewer."""
    counts, least = job.problem.counts, len(job.counts)
    while True:
        download, size = _finest(job, fit(job, counts, part(tick, 0, 0.95)), budget)
        if size <= budget:
            return download
        if not job.options.chooses_m or (m := sum(counts)) == least:
            raise _too_small(job, budget, MARGIN * size)
        drafts = _draft_sizes(job, job.problem.codec, job.precision)
        counts = job.counts_of(_most_that_fit(drafts, least, m - 1, drafts(m) - (size - budget) - SPARE_BYTES) or least)


def _narrower(job: Job, usual: Codec, training: Training) -> Iterator[Codec]:
    """As wide as `usual`, and where the width is left to the job, ever narrower."""
    options, p = job.options, run(usual.encoder, training.rows[:1]).shape[1]
    widths = sorted({each * half // 2 for each in (*WIDTHS, 512, 1_024) for half in (2, 3)}, reverse=True)
    is_open = options.p == "auto" and job.earlier is None and options.encoder not in ("autoencoder", "supervised")
    for_labels = is_open and not options.draws_images and not options.traits.keeps_distribution
    if not for_labels or isinstance(usual.encoder, Rescale):
        yield usual
        p -= 1
    if is_open and options.draws_images:
        yield from (fit_cosines(training, each) for each in widths if each <= p)
    elif is_open and p >= WIDTHS[0]:
        codec_of = telling_codecs(training, p) if for_labels else principal_axes(training, p).codec
        yield from (replace(codec_of(each), p_curve=usual.p_curve) for each in widths if each <= p)


def _draft_sizes(job: Job, codec: Codec, precision: Precision) -> Callable[[int], float]:
    """The bytes to allow for a set of m points."""

    @cache
    def size(m: int) -> float:
        if m > DRAFT_POINTS:
            return size(DRAFT_POINTS) + (m / DRAFT_POINTS - 1) * 2 * (size(DRAFT_POINTS) - size(DRAFT_POINTS // 2))
        rows, targets = (each[:m] for each in job.working_numbers)
        points = EncodedRows(rows, run(codec.encoder, rows), targets)
        are_real = gives_exact_rows(job, codec) or job.vectoriser.embedder is not None
        draft = Distilled(points, torch.arange(len(rows), device=job.device) if are_real else None, codec, {}, None)
        if not job.options.traits.keeps_distribution:
            noise = np.random.default_rng(0).standard_normal((len(rows), job.task.outputs))
            draft = replace(draft, soft_labels=rows.new_tensor(noise))
        result = bare_result(job, as_download(job, draft, precision))
        result.options["budget"] = None  # the least that would do must not hang on how many digits it has
        if not are_real:  # fitted points reach the ends of the columns' ranges, which are then carried in full
            result.vectoriser = job.vectoriser
        return MARGIN * len(compact_bytes(result)) + SPARE_BYTES

    return size


def _most_that_fit(size: Callable[[int], float], least: int, most: int, budget: float) -> int:
    """From `least` to `most`, by interpolation; or 0 if none fits."""
    if size(least) > budget or size(most) <= budget:
        return most * (size(least) <= budget)
    fits, over = least, most
    for _ in range(4):
        m = fits + int((over - fits) * (budget - size(fits)) / (size(over) - size(fits)))
        fits, over = (m, over) if size(m) <= budget else (fits, m)
    # Later points take fewer bytes each, so those guesses may all be a little too many.
    m = over
    while m > fits and size(m) > budget:
        m -= math.ceil((size(m) - budget) * (most - least) / (size(most) - size(least)))
    return max(m, fits)


def _shortfall(job: Job, judge: Judge, codec: Codec, m: int) -> float:
    """What the codec loses on validation rows, together with what so few points are expected to lose."""
    if job.options.traits.keeps_distribution:
        return math.hypot(judge.rmmd(codec), DISTANCE_LOSS / m**0.5)
    few = (job.task.outputs / m) ** 0.5
    if job.options.draws_images:
        return judge.error(codec) / judge.variance + IMAGE_LOSS * few
    return (1 - judge.score(codec)) * (1 + ERROR_LOSS * few)


def _finest(job: Job, distilled: Distilled, budget: int) -> tuple[Download, int]:
    """The download with the finest points that fit, or else the coarsest, and its bytes."""

    def at(steps: float) -> tuple[Download, int]:
        download = as_download(job, distilled, replace(job.precision, points=steps))
        return download, len(compact_bytes(bare_result(job, download)))

    are_stored = job.vectoriser.embedder or not gives_exact_rows(job, distilled.codec)
    if (finest := at(FULL.points))[1] <= budget or not are_stored:
        return finest
    fits, over = LEAST.points / 2, FULL.points
    found = at(fits)
    for _ in range(HALVINGS if found[1] <= budget else 0):
        tried = at(middle := (fits * over) ** 0.5)
        found, fits, over = (tried, middle, over) if tried[1] <= budget else (found, fits, middle)
    return found


def _too_small(job: Job, budget: int, needed: float) -> InputError:
    given = [name for name in ("m", "ipc", "p") if getattr(job.options, name) not in (None, "auto")]
    remedy = f", or lower {' or '.join(given)}" if given else ""
    return InputError(f"budget={budget:,} is too small: this job needs {math.ceil(needed):,} bytes. Give that{remedy}.")
