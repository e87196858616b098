"""Evaluate: train learners on the set, and score them on rows that neither the encoder nor the points saw."""

from decoct.evaluation.mmds import Side
from decoct.progress import Tick
from decoct.result import Result
from decoct.stages.compress import Compressed

FEWEST_ROWS = 10


def evaluate(job: Compressed, result: Result, unseen: Side | None, tick: Tick) -> None:
    """Adds the scores to the result's diagnostics."""
    if unseen is None or len(unseen.rows) < FEWEST_ROWS:
        note = "Too few rows were held out to score learners on. Raise holdout, or give a test set."
        result.diagnostics["notes"].append(note)
        return
    from decoct.evaluation.scores import measure_scores  # scikit-learn is slow to load

    points, soft_labels = job.decoded.side, job.knowledge.soft_labels
    result.diagnostics["scores"] = measure_scores(job.problem, points, soft_labels, unseen, result.outputs, tick)
