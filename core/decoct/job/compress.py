"""Compress: let the method fit the points, and decode them into the input's own form."""

from dataclasses import replace

from decoct.job.record import Job
from decoct.methods import METHODS
from decoct.methods.nearest_rows import nearest_rows
from decoct.numerics.distances import nearest
from decoct.progress import Tick


def compress(job: Job, tick: Tick) -> None:
    problem, source, preparation = job.problem, job.source, job.vectoriser.preparation
    job.distilled = METHODS[job.options.method].distil(problem, tick)
    points, chosen = job.distilled.points, job.distilled.chosen
    job.labels = job.task.to_labels(points.targets.cpu().numpy())
    if chosen is None and problem.domain is None:  # nothing decodes an embedding
        chosen = nearest_rows(problem, points.latents, points.targets)

    if chosen is None:
        neighbours = None
        if preparation.is_table:
            neighbours = source.take(job.working[nearest(points.latents, problem.latents).cpu().numpy()])
        job.real, job.decoded = None, preparation.restore(points.rows.cpu().numpy(), job.labels, neighbours)
        job.points = replace(points, rows=job.vectoriser(job.decoded))
        return
    job.real = job.working[chosen.cpu().numpy()]
    job.decoded, job.points = source.whole_rows(job.real), replace(points, rows=problem.rows[chosen])
    if job.distilled.chosen is not None and source.labels is not None and job.labels is not None:
        job.labels = source.labels[job.real].astype(job.labels.dtype)  # exactly, not through float32
