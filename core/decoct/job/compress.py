"""Compress: let the method fit the points, and decode them into the input's own form."""

from dataclasses import replace

import torch

from decoct.encoders.interface import EncodedRows
from decoct.job.keep import smallest_that_keeps
from decoct.job.record import Download, Job
from decoct.methods import METHODS
from decoct.methods.nearest_rows import nearest_rows
from decoct.progress import Tick


def compress(job: Job, tick: Tick) -> None:
    if job.options.keep is None:
        job.download, job.m_curve = download_of(job, job.problem.counts, tick), []
    else:
        job.download, job.m_curve = smallest_that_keeps(job, job.options.keep, download_of, tick)


def download_of(job: Job, counts: list[int], tick: Tick) -> Download:
    problem, source, preparation = replace(job.problem, counts=counts), job.source, job.vectoriser.preparation
    distilled = METHODS[job.options.method].distil(problem, tick)
    points, chosen = distilled.points, distilled.chosen
    labels, targets = job.task.to_labels(points.targets.cpu().numpy()), points.targets
    if chosen is None and problem.domain is None:  # nothing decodes an embedding
        chosen = nearest_rows(problem, points.latents, points.targets)

    if chosen is not None:
        real = job.working[chosen.cpu().numpy()]
        if distilled.chosen is not None and source.labels is not None and labels is not None:
            labels = source.labels[real].astype(labels.dtype)  # exactly, not through float32
        shown = EncodedRows(problem.rows[chosen], points.latents, problem.targets[chosen])
        return Download(distilled, source.whole_rows(real), labels, shown, real)
    if problem.maker is not None and distilled.cells is not None:
        decoded, labels = problem.maker.raw_of(distilled.cells), problem.maker.labels_of(distilled.cells)
        return Download(distilled, decoded, labels, points, None)
    decoded = preparation.restore(points.rows.cpu().numpy(), labels)
    if labels is not None:
        targets = torch.from_numpy(job.task.to_targets(preparation.shown_labels(decoded, labels))).to(job.device)
    return Download(distilled, decoded, labels, EncodedRows(job.vectoriser(decoded), points.latents, targets), None)
