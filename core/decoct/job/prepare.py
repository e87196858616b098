"""Prepare: fit the map from raw rows to numbers, and load the rows that the job works on."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from decoct.data.fitting import fit_preparation
from decoct.data.opening import open_source
from decoct.data.preparation import Preparation
from decoct.data.source import Source
from decoct.encoders.choice import JUDGING_ROWS, JUDGING_SHARE
from decoct.encoders.vectoriser import Vectoriser
from decoct.errors import InputError
from decoct.job.gather import weighed
from decoct.job.memory import HELD_OUT_ROWS, working_rows
from decoct.job.record import Job
from decoct.job.sampling import sample_rows
from decoct.job.splits import split_rows
from decoct.job.weighing import count_copies
from decoct.numerics.resampling import first_copies
from decoct.options import LAYOUT_OPTIONS
from decoct.progress import Tick, part


def prepare(job: Job, tick: Tick) -> None:
    options, source, split, rng = job.options, job.source, job.split, np.random.default_rng(job.options.seed)
    if job.earlier is None:
        preparation = fit_preparation(source, np.sort(split.training), options, rng)
        job.vectoriser = _vectoriser(job, preparation)
    else:
        job.vectoriser, preparation = job.earlier.vectoriser.on(job.device), job.earlier.vectoriser.preparation
    job.notes += preparation.notes

    # The test set comes first, so that a fault in it is found before any long work.
    job.test_source = test = None if job.test is None else _open_test(job)
    job.unseen_index = (split.held_out if test is None else rng.permutation(test.rows))[:HELD_OUT_ROWS]
    weights = (test or job.own_source).weights
    job.unseen_weights = None if weights is None or np.ptp(weights) == 0 else weights[job.unseen_index]
    with _naming(job.test):
        unseen = job.numbers(test or source, job.unseen_index, part(tick, 0, 0.1)) if len(job.unseen_index) else None

    most = working_rows(options, preparation.width, int(job.counts.sum()))
    copies = None if job.weights is None else _copies(job, job.weights, most, rng)
    if copies is None:
        job.working = sample_rows(split.training, job.strata, job.counts, most, rng)
    else:
        job.working = split.training[copies[split.training] > 0]
    if len(job.working) < len(split.training):
        job.notes.append(
            f"The points were fitted to a random {len(job.working):,} of the {len(split.training):,} training rows"
            f"{'' if copies is None else ', drawn by weight'}. "
            "Ranges, weights and indices come from every row."
        )
    # The teacher loses these rows, and one named learner gains so much that half as many tell.
    fitted_for_one = options.learner != "any" and not options.traits.keeps_distribution
    job.judging = min(JUDGING_ROWS // (2 if fitted_for_one else 1), int(JUDGING_SHARE * len(job.working)))
    # Rows that belong together, and a rare class's few, must not be cut off to judge with.
    if job.groups is not None or (job.task.outputs and preparation.image_shape is None):
        inner = split_rows(job.working, job.strata, job.groups, job.counts, job.judging / len(job.working), rng)
        job.working, job.judging = np.r_[inner.training, inner.held_out], len(inner.held_out)
    rows, targets = job.numbers(source, job.working, part(tick, 0.1, 1))
    job.originals = None
    if copies is not None:  # after the split, so that a row's copies stay on one side
        sides = np.split(np.arange(len(job.working)), [len(job.working) - job.judging])
        training, judging = (rng.permutation(each.repeat(copies[job.working[each]])) for each in sides)
        places, job.judging = np.r_[training, judging], len(judging)
        job.working, job.originals = job.working[places], first_copies(places)
        rows, targets = (each[torch.from_numpy(places).to(job.device)] for each in (rows, targets))
    job.working_numbers = rows, targets
    job.unseen_numbers = unseen or (rows[:0], targets[:0])


def _vectoriser(job: Job, preparation: Preparation) -> Vectoriser:
    """An update keeps the earlier pretrained model as it is, unless it asks for another encoder."""
    options, embedder = job.options, job.previous and job.previous.vectoriser.embedder
    wanted = preparation.has_text or (options.encoder in ("auto", "pretrained") and options.learner != "convnet")
    if embedder and wanted and options.model in (None, embedder.model.name):
        return Vectoriser(preparation, embedder, job.device).on(job.device)
    return Vectoriser.asked_for(preparation, options, job.device)


def _copies(job: Job, weights: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Of each of the source's rows. Beside a previous set, the new training rows stand for the held-out ones too."""
    training, copies = job.split.training, np.zeros(job.source.rows, np.int64)
    are_own, shares = training < job.own_source.rows, weights[training]
    shares[are_own] *= weights[: job.own_source.rows].sum() / shares[are_own].sum()
    copies[training] = count_copies(shares, job.strata[training], job.counts, most, rng)
    return copies


def _open_test(job: Job) -> Source:
    x, y, weights = _test_parts(job.test)
    own = dict.fromkeys(LAYOUT_OPTIONS) | job.test_options.model_dump(exclude_defaults=True)
    with _naming(job.test):
        options, like = job.options.model_copy(update=own), job.vectoriser.preparation
        if job.task.name == "multilabel":  # or rows with one yes each would pass for one-hot classes
            options = options.model_copy(update={"task": job.task.name})
        source = weighed(open_source(x, y, options, job.limits, like, own_layout=True), weights)
        if source.weights is None and job.own_source.weights is not None:
            source.notes.append("There are no weights, so its rows count equally.")
        if job.task.outputs and source.labels is None:
            raise InputError("It has no labels, and the data has. Give a labelled file. In Python, test can be (x, y).")
        if source.labels is not None:
            job.task.to_targets(source.labels)  # all are checked, though only some are scored on
    job.notes += [f"In the test set: {note}" for note in source.notes]
    return source


def _test_parts(test: Any) -> tuple[Any, ...]:
    """Its rows, labels and weights. Three texts or paths are rows."""
    if isinstance(test, tuple) and (len(test) == 2 or (len(test) == 3 and not isinstance(test[2], str | PathLike))):
        return (*test, None)[:3]
    return test, None, None


@contextmanager
def _naming(test: Any) -> Iterator[None]:
    """Says that a fault is the test set's."""
    try:
        yield
    except InputError as error:
        x = _test_parts(test)[0]
        if x is None:
            raise
        name = f" {Path(x).name!r}" if isinstance(x, str | PathLike) else ""
        raise type(error)(f"The test set{name} cannot be used. {error}") from error
