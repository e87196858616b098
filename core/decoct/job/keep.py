"""`keep`: the smallest set that keeps a share of the score, chosen on validation rows that nothing else has seen."""

from collections.abc import Callable

import numpy as np

from decoct.encoders.interface import EncodedRows
from decoct.encoders.layers import run
from decoct.errors import InputError
from decoct.evaluation.scorer import Scorer
from decoct.evaluation.scores import constant_score, in_verdict, learners_for
from decoct.evaluation.verdict import FEWEST_INDEPENDENT, lead
from decoct.job.examples import all_rows, downloaded, examples
from decoct.job.record import Download, Job
from decoct.progress import Tick, part, silent

FIRST_SIZE, GROWTH = 16, 4
HALVINGS = 2  # of the last step in log m, which finds the size to within a factor of 1.4


def smallest_that_keeps(
    job: Job, keep: float, fit: Callable[[Job, list[int], Tick], Download], tick: Tick
) -> tuple[Download, list[dict[str, float]]]:
    """That set, or the best if none does, and the curve of the sizes that were tried."""
    options, most, on_decoded = job.options, job.problem.m, job.uses_decoded
    groups = job.validation if job.groups is None else job.groups[job.validation]
    if (count := len(np.unique(groups))) < FEWEST_INDEPENDENT:
        raise InputError(
            f"keep needs {FEWEST_INDEPENDENT} independent validation rows, and this data has {count}. Give m instead."
        )
    rows, targets = job.numbers(job.source, job.validation, silent)
    weights = None if job.weights is None else job.weights[job.validation]
    validation = examples(EncodedRows(rows, run(job.problem.codec.encoder, rows), targets), on_decoded, weights)
    scorer, full = (
        Scorer(job.task, job.metric, validation, groups, job.problem.learners, options, job.device),
        all_rows(job, on_decoded),
    )
    names: list[str] = (
        learners_for(job.problem.learners, options, job.metric, on_decoded)
        if options.learner == "any"
        else [options.learner]
    )
    of_all = scorer.outcomes(names, [full], min(most, len(full.x) - 1), part(tick, 0, 0.1))
    names, constant = in_verdict(of_all, options.learner, job.task.outputs), constant_score(scorer, full)
    tried = {}
    curve: dict[int, dict[str, float]] = {}

    def keeps(m: int) -> bool:
        step = part(tick, 1 - 0.9 * 0.75 ** len(curve), 1 - 0.9 * 0.75 ** (len(curve) + 1))
        tried[m] = fit(job, job.counts_of(m), part(step, 0, 0.8))
        found = scorer.outcomes(names, [downloaded(tried[m], on_decoded)], m, part(step, 0.8, 1))
        ours, whole = (float(np.mean([each[name][0].scores[0] for name in found])) for each in (found, of_all))
        figures = {"score": ours, "full": whole, "constant": constant}
        if not (gap := lead(figures, job.metric, "constant", "full")) > 0:
            raise InputError("keep has no score to keep: all the rows do no better than a constant guess. Check label.")
        curve[m] = {"m": m, **figures, "kept": lead(figures, job.metric, "constant", "score") / gap}
        return curve[m]["kept"] >= keep

    too_few, m = 0, min(most, max(FIRST_SIZE, len(job.counts)))
    while not (enough := keeps(m)) and m < most:
        too_few, m = m, min(most, GROWTH * m)
    for _ in range(HALVINGS if enough and too_few else 0):
        if too_few < (middle := round((too_few * m) ** 0.5)) < m:
            too_few, m = (too_few, middle) if keeps(middle) else (middle, m)
    return tried[m if enough else max(curve, key=lambda each: curve[each]["kept"])], [
        curve[each] for each in sorted(curve)
    ]
