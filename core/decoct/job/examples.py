"""A job's rows as its user's learner would be given them."""

import numpy as np

from decoct.encoders.interface import EncodedRows
from decoct.evaluation.scorer import Examples
from decoct.job.record import Download, Job


def examples(rows: EncodedRows, on_decoded: bool, weights: np.ndarray | None = None) -> Examples:
    x = rows.rows if on_decoded else rows.latents
    return Examples(x.cpu().numpy(), rows.targets.cpu().numpy(), weights)


def all_rows(job: Job, on_decoded: bool) -> Examples:
    """The working rows. A weighted one comes once, with the number of its copies as its weight."""
    rows = examples(job.problem, on_decoded)
    if job.originals is None:
        return rows
    distinct, copies = np.unique(job.originals, return_counts=True)
    # By their first copies the heavy rows would come first, and a slow learner takes only the first rows.
    order = np.random.default_rng(job.options.seed).permutation(len(distinct))
    return Examples(rows.x[distinct], rows.targets[distinct], 1.0 * copies)[order]


def downloaded(download: Download, on_decoded: bool) -> Examples:
    """`decoded` with the labels in it, or the points with `labels`."""
    return examples(download.points if on_decoded else download.distilled.points, on_decoded)
