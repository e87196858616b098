"""A method's points, rounded, and decoded into the input's own form."""

import torch

from decoct.data.arrays import dense
from decoct.encoders.interface import EncodedRows
from decoct.job.record import Download, Job, Precision
from decoct.job.rounding import rounded_set
from decoct.methods.contract import Distilled
from decoct.methods.nearest_rows import nearest_rows


def as_download(job: Job, distilled: Distilled, precision: Precision) -> Download:
    distilled, source, preparation = rounded_set(job, distilled, precision), job.source, job.vectoriser.preparation
    points, chosen = distilled.points, distilled.chosen
    labels, targets = job.task.to_labels(points.targets.cpu().numpy()), points.targets
    if chosen is None and job.vectoriser.embedder is not None:  # nothing decodes an embedding
        chosen = nearest_rows(job.problem, points.latents, points.targets)

    if chosen is not None:
        real = job.working[chosen.cpu().numpy()]
        if distilled.chosen is not None and source.labels is not None and labels is not None:
            labels = source.labels[real].astype(labels.dtype)  # exactly, not through float32
        decoded = dense(source.whole_rows(real))
        rows, targets = (each[chosen] for each in job.working_numbers)
        return Download(distilled, decoded, labels, EncodedRows(rows, points.latents, targets), real)
    if distilled.cells is not None and (maker := job.problem.maker) is not None:
        return Download(distilled, maker.raw_of(distilled.cells), maker.labels_of(distilled.cells), points, None)
    decoded = preparation.restore(points.rows.cpu().numpy(), labels)
    if labels is not None:
        targets = torch.from_numpy(job.task.to_targets(preparation.shown_labels(decoded, labels))).to(job.device)
    return Download(distilled, decoded, labels, EncodedRows(job.vectoriser(decoded), points.latents, targets), None)
