"""What compact.zip holds of a job's download."""

from dataclasses import replace
from typing import Any

import numpy as np

from decoct.encoders.vectoriser import Vectoriser
from decoct.job.record import Download, Job
from decoct.result.result import Result
from decoct.tasks.task import Task

COUNTED_ROWS, COUNTED_BLOCKS = 50_000, 8  # in which a value must be common to be carried


def bare_result(job: Job, download: Download) -> Result:
    """Without weights, indices, diagnostics or a report."""
    distilled, (vectoriser, task) = download.distilled, _disclosed(job, download)
    return Result(
        points=download.points.latents.cpu().numpy().copy(),
        labels=download.labels,
        soft_labels=None if distilled.soft_labels is None else job.task.to_units(distilled.soft_labels.cpu().numpy()),
        soft_label_form=distilled.soft_label_form,
        weights=None,
        indices=None,
        decoded=download.decoded,
        diagnostics={},
        options=_settled_options(job, download),
        vectoriser=vectoriser,
        codec=distilled.codec,
        task=task,
        predictor=distilled.predictor,
        origin=job.origin,
        page=None,
    )


def _settled_options(job: Job, download: Download) -> dict[str, Any]:
    """The options, with each `auto` and default replaced by what was done."""
    embedder, (m, p) = job.vectoriser.embedder, download.points.latents.shape
    return job.options.model_dump(mode="json", warnings=False) | {
        "m": m,
        "p": p,
        "task": job.task.name,
        "holdout": job.origin.holdout,
        "metric": job.metric if job.task.outputs else None,
        "encoder": "pretrained" if embedder else download.distilled.codec.name,
        "model": embedder and embedder.model.name,
        "kernel": job.kernel.name if job.kernel else job.options.kernel,
        "device": str(job.device),
    }


def _disclosed(job: Job, download: Download) -> tuple[Vectoriser, Task]:
    """The vectoriser and the task, without real values that neither the set shows nor many rows share."""
    source, preparation, labels = job.source, job.vectoriser.preparation, download.labels
    if preparation.image_shape is None:  # which keep only the range of all pixels
        real = source.whole_rows(
            np.unique(job.working[: min(COUNTED_ROWS, COUNTED_BLOCKS * job.vectoriser.block_rows)])
        )
        preparation = preparation.disclosed(real, download.decoded)
    task = job.task if source.labels is None or labels is None else job.task.disclosed(source.labels, labels)
    return replace(job.vectoriser, preparation=preparation), task
