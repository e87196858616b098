"""Prepare: fit the map from raw rows to numbers, and load the rows that the job works on."""

import numpy as np
import torch
from torch import Tensor

from decoct.data.fitting import fit_preparation
from decoct.data.opening import open_source
from decoct.data.source import Source
from decoct.encoders.vectoriser import Vectoriser
from decoct.errors import InputError
from decoct.job.memory import HELD_OUT_ROWS, working_rows
from decoct.job.record import Job
from decoct.job.sampling import sample_rows
from decoct.progress import Tick, part


def prepare(job: Job, tick: Tick) -> None:
    options, source, split, rng = job.options, job.source, job.split, np.random.default_rng(job.options.seed)
    if job.earlier is None:
        preparation = fit_preparation(source, np.sort(split.training), options, rng)
        job.vectoriser = Vectoriser.asked_for(preparation, options, job.device)
    else:
        job.vectoriser, preparation = job.earlier.vectoriser.on(job.device), job.earlier.vectoriser.preparation
    job.notes += preparation.notes

    def numbers(origin: Source, index: np.ndarray, step: Tick) -> tuple[Tensor, Tensor]:
        targets = job.task.to_targets(index if origin.labels is None else origin.labels[index])
        return job.vectoriser.read(origin, index, step), torch.from_numpy(targets).to(job.device)

    # The test set comes first, so that a fault in it is found before any long work.
    other = source if job.test is None else _open_test(job)
    index = (split.held_out if other is source else rng.permutation(other.rows))[:HELD_OUT_ROWS]
    unseen = numbers(other, index, part(tick, 0, 0.1)) if len(index) else None

    most = working_rows(options, preparation.width, int(job.counts.sum()))
    job.working = sample_rows(split.training, job.strata, job.counts, most, rng)
    if len(job.working) < len(split.training):
        job.notes.append(
            f"The points were fitted to a random {len(job.working):,} of the {len(split.training):,} training rows. "
            "Ranges, weights and indices come from every row."
        )
    job.working_numbers = rows, targets = numbers(source, job.working, part(tick, 0.1, 1))
    job.unseen_numbers = unseen or (rows[:0], targets[:0])


def _open_test(job: Job) -> Source:
    x, y = job.test if isinstance(job.test, tuple) and len(job.test) == 2 else (job.test, None)
    source = open_source(x, y, job.options, job.limits, like=job.vectoriser.preparation)
    if job.task.outputs and source.labels is None:
        raise InputError("The data has labels, and the test set has none. Give test=(x, y), or a labelled file.")
    return source
