"""Evaluate: judge the download as its user will, on rows that neither the encoder nor the points saw."""

from typing import Any

import numpy as np
import torch

from decoct.data.hashing import hash_rows
from decoct.evaluation.scorer import Scorer
from decoct.evaluation.scores import learners_for, measure_decoded, measure_scores, random_draws
from decoct.job.examples import all_rows, downloaded, examples
from decoct.job.record import Job
from decoct.methods.rows.maker import RowMaker
from decoct.progress import Tick, part

FEWEST_ROWS = 10
MANY_CROSSING = 0.1  # of the test rows: a leak of fewer moves no score by much


def evaluate(job: Job, tick: Tick) -> None:
    if job.problem.maker is not None and job.problem.maker.preparation.is_table:
        job.result.diagnostics["realism"] = _realism(job, job.problem.maker, part(tick, 0, 0.2))
    if job.task.outputs and len(job.unseen.rows) >= FEWEST_ROWS and (scores := _scores(job, part(tick, 0.2, 1))):
        job.result.diagnostics["scores"] = scores


def _realism(job: Job, maker: RowMaker, tick: Tick) -> dict[str, Any]:
    from decoct.evaluation.realism import measure_realism, median_gap  # scikit-learn is slow to load

    ours, training, unseen = (
        maker.cells_of(job.download.decoded, job.download.labels),
        job.problem.rows,
        job.unseen.rows,
    )
    figures = measure_realism(maker.real.cells, ours, maker.headings, maker.rules, job.options.seed, tick)
    gaps = {"distilled": job.download.points.rows, **({"held_out": unseen} if len(unseen) else {})}
    return figures | {"nearest": {name: median_gap(rows, training) for name, rows in gaps.items()}}


def _scores(job: Job, tick: Tick) -> dict[str, Any]:
    options, task, on_decoded, groups = job.options, job.task, job.uses_decoded, _test_groups(job)
    ours, full = downloaded(job.download, on_decoded), all_rows(job, on_decoded)
    strata = task.strata(torch.from_numpy(full.targets)).numpy()
    counts = job.problem.counts if options.ipc else [len(job.result.points)]
    draws = random_draws(strata, counts, options.ipc is not None, options.seed, full.weights)

    def scorer_for(on_decoded: bool) -> Scorer:
        test = examples(job.unseen, on_decoded, job.unseen_weights)
        return Scorer(task, job.metric, test, groups, job.problem.learners, options, job.device)

    scorer = scorer_for(on_decoded)
    if task.classes is not None:
        tested = np.unique(scorer.test.targets).astype(int)
        scorer.rarest = int(tested[np.array(job.origin.masses)[tested].argmin()])
    names = learners_for(job.problem.learners, options, job.metric, on_decoded)
    if not (scores := measure_scores(scorer, names, options.learner, ours, full, draws, part(tick, 0, 0.9))):
        return {}
    if not on_decoded:
        scores |= measure_decoded(
            scorer_for(True), downloaded(job.download, True), all_rows(job, True), draws, part(tick, 0.9, 1)
        )
    if task.classes is not None:
        scores["rarest_class"] = str(task.classes[scorer.rarest])
    return {
        "metric": job.metric,
        "test_rows": len(groups),
        "independent_rows": _independent_rows(groups, job.unseen_weights),
        "full_rows": len(full.x),
        "predict": _own_score(job, scorer),
        **scores,
        "seen_share": _seen_share(job),
        "crossing": _crossing_identifiers(job),
    }


def _independent_rows(groups: np.ndarray, weights: np.ndarray | None) -> int:
    """Unequal weights tell as much as fewer equal ones: Kish's effective size."""
    count = len(np.unique(groups))
    return count if weights is None else min(count, round(1 / float(np.square(weights / weights.sum()).sum())))


def _own_score(job: Job, scorer: Scorer) -> float | None:
    """That of `predict`."""
    means = job.result.posterior(job.unseen.latents)
    if job.metric == "log_loss":
        if job.result.soft_label_form != "logits":
            return None
        means = means.softmax(1)
    return scorer.score(means.cpu().numpy())


def _test_groups(job: Job) -> np.ndarray:
    index, test = job.unseen_index, job.test_source
    if test is None:
        return index if job.groups is None else job.groups[index]
    keys = np.zeros(len(index)) if test.roles.group is None else test.column_hashes(test.roles.group)[index]
    return np.where(keys == 0, -1 - index, np.unique(keys, return_inverse=True)[1])


def _seen_share(job: Job) -> float:
    """Of a test set's distinct rows, the share that the training data has too."""
    if job.test_source is None or job.source.repeats_by_chance():
        return 0.0
    test, training = (np.unique(hash_rows(each.rows.cpu().numpy())) for each in (job.unseen, job.problem))
    share = min(1.0, float(np.isin(test, training).mean()) * len(job.split.training) / len(job.distinct))
    if share >= MANY_CROSSING:
        job.notes.append(f"{share:.0%} of the test set's rows are in the training data too, which flatters the scores.")
    return share


def _crossing_identifiers(job: Job) -> list[str]:
    """The identifier columns in which many test rows share their value with a training row."""
    source, test, names = job.source, job.test_source or job.source, []
    theirs = {column.name: position for position, column in enumerate(test.summary.columns)}
    for position, column in enumerate(source.summary.columns):
        if column.kind != "identifier" or position in source.roles.label or column.name not in theirs:
            continue
        training = source.column_hashes(position)[job.split.training]
        unseen = test.column_hashes(theirs[column.name])[job.unseen_index]
        repeats = len(np.unique(training)) < len(training) or test is source  # two files may each count from 1
        if repeats and (np.isin(unseen, training) & (unseen != 0)).mean() >= MANY_CROSSING:
            names.append(column.name)
    return names
