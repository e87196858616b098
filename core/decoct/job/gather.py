"""The rows that a job stands for: those of its input that have any weight, and then those of an earlier set."""

from typing import Any

import numpy as np

from decoct.data.opening import open_source
from decoct.data.source import Source
from decoct.data.weights import read_weights
from decoct.job.record import Job
from decoct.job.updating import join_previous, open_new_rows


def gather(job: Job, x: Any, y: Any) -> None:
    if job.previous is None:
        like = job.earlier.vectoriser.preparation if job.earlier else None
        source = open_source(x, y, job.options, job.limits, like)
    else:
        source = open_new_rows(job, job.previous, x, y)
    job.input_rows, job.sha256 = source.summary.rows, source.sha256()
    job.source = job.own_source = weighed(source, job.weight_array)
    if job.previous is not None:
        join_previous(job, job.previous)
    weights = job.source.weights
    job.weights = None if weights is None or weights.min() == weights.max() else weights


def weighed(source: Source, given: Any) -> Source:
    """With any weights that were `given` apart. Rows of weight 0 go, or they would shape ranges and categories."""
    if given is not None:
        source.weights = read_weights(given, source.summary.rows, source.kept)
    if source.weights is None or source.weights.all():
        return source
    source.notes.append(f"{(source.weights == 0).sum():,} rows of weight 0 were left out.")
    return source.only(np.flatnonzero(source.weights))
