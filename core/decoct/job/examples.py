"""A job's rows as its user's learner would be given them."""

from decoct.encoders.interface import EncodedRows
from decoct.evaluation.scorer import Examples
from decoct.job.record import Download


def examples(rows: EncodedRows, on_decoded: bool) -> Examples:
    x = rows.rows if on_decoded else rows.latents
    return Examples(x.cpu().numpy(), rows.targets.cpu().numpy())


def downloaded(download: Download, on_decoded: bool) -> Examples:
    """`decoded` with the labels in it, or the points with `labels`."""
    return examples(download.points if on_decoded else download.distilled.points, on_decoded)
