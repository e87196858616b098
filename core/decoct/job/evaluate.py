"""Evaluate: train learners on the set, and score them on rows that neither the encoder nor the points saw."""

from decoct.evaluation.scores import measure_scores
from decoct.job.record import Job
from decoct.progress import Tick

FEWEST_ROWS = 10


def evaluate(job: Job, tick: Tick) -> None:
    if len(job.unseen.rows) < FEWEST_ROWS:
        job.notes.append("Too few rows were held out to score learners on. Raise holdout, or give a test set.")
        return
    job.result.diagnostics["scores"] = measure_scores(job.problem, job.distilled, job.unseen, job.result.answers, tick)
