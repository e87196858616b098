"""Scores on unseen rows, of learners trained on the distilled set, on as many random rows, and on all the rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from decoct.evaluation.plans import draws_for
from decoct.evaluation.scorer import Examples, Outcome, Scorer
from decoct.learners.learner import Learner
from decoct.numerics.resampling import drawn_by_weight
from decoct.options import Options
from decoct.progress import Tick

CONFIDENCE = 1.645  # standard errors in "the noise": chance exceeds it one time in twenty
DECODED_LEARNER = "forest"  # cheap at any width, and like a convolutional network misled by pixels that never occur


def learners_for(learners: Mapping[str, Learner], options: Options, metric: str, on_decoded: bool) -> list[str]:
    """Boosting splits on columns, so it scores latent points only if it is asked for."""
    names = [name for name in learners if name != "boosting" or on_decoded or options.learner == name]
    return [name for name in names if metric != "log_loss" or learners[name].gives_chances]


def random_draws(
    strata: np.ndarray, counts: list[int], by_stratum: bool, seed: int, weights: np.ndarray | None = None
) -> list[np.ndarray]:
    """Row numbers, drawn as a user would: from all rows alike, or where points are counted per class, per class."""
    rng, pools = np.random.default_rng(seed), [np.arange(len(strata))]
    if by_stratum:
        pools = np.split(np.argsort(strata, kind="stable"), np.bincount(strata).cumsum()[:-1])
    wanted = counts if by_stratum else [sum(counts)]

    def draw(pool: np.ndarray, k: int) -> np.ndarray:
        return rng.choice(pool, k, replace=False) if weights is None else pool[drawn_by_weight(weights[pool], k, rng)]

    draws = ([draw(pool, k) for pool, k in zip(pools, wanted, strict=True)] for _ in range(draws_for(sum(counts))))
    return [np.concatenate(each) for each in draws]


def constant_score(scorer: Scorer, full: Examples) -> float:
    """Of always giving the best single answer: the classes' shares, the mean, or for the absolute error the median."""
    values = scorer.task.values(torch.from_numpy(full.targets[:20_000])).numpy()
    if full.weights is None:
        answer = np.median(values, 0) if scorer.metric == "mae" else values.mean(0, dtype=np.float64)
    elif scorer.metric == "mae":
        answer = np.quantile(values, 0.5, 0, weights=full.weights[: len(values)], method="inverted_cdf")
    else:
        answer = np.average(values, 0, full.weights[: len(values)])
    return scorer.score(np.broadcast_to(answer, (len(scorer.test.x), len(answer))))


def in_verdict(outcomes: dict[str, list[Outcome]], learner: str, outputs: int) -> list[str]:
    """The user's own learner, or else those that were scored on the whole task."""
    return [learner] if learner in outcomes else [name for name, each in outcomes.items() if each[0].outputs == outputs]


def measure_scores(
    scorer: Scorer,
    names: list[str],
    learner: str,
    distilled: Examples,
    full: Examples,
    draws: list[np.ndarray],
    tick: Tick,
) -> dict[str, Any]:
    """Each learner's scores, and the noise in the lead of their mean over random rows."""
    outcomes = scorer.outcomes(names, [distilled, *_drawn(full, draws), full], len(distilled.x), tick)
    outcomes = {name: each for name, each in outcomes.items() if all(np.isfinite(one.scores[0]) for one in each)}
    counted, learners = in_verdict(outcomes, learner, scorer.task.outputs), {}
    for name, each in outcomes.items():
        learners[name] = _compared(np.array([one.scores for one in each[:-1]]))
        learners[name] |= {"full": float(each[-1].scores[0]), "full_rows": each[-1].rows}
        for extra in each[0].extras:
            ours, *random, whole = (one.extras[extra] for one in each)
            learners[name][extra] = {"distilled": ours, "random": float(np.mean(random)), "full": whole}
        if each[0].outputs < scorer.task.outputs:
            learners[name]["outputs"] = each[0].outputs
        if name not in counted:
            learners[name]["aside"] = True
    if not counted:
        return {}
    mean = np.mean([[one.scores for one in outcomes[name][:-1]] for name in counted], axis=0)
    return {"learners": learners, "noise": _compared(mean)["noise"], "constant": constant_score(scorer, full)}


def measure_decoded(
    scorer: Scorer, distilled: Examples, full: Examples, draws: list[np.ndarray], tick: Tick
) -> dict[str, Any]:
    """One cheap learner's scores on the decoded points, for sets whose other scores are on the points themselves."""
    (each,) = scorer.outcomes([DECODED_LEARNER], [distilled, *_drawn(full, draws)], len(distilled.x), tick).values()
    scores = np.array([one.scores for one in each])
    return {"decoded": {"learner": DECODED_LEARNER, **_compared(scores)}} if np.isfinite(scores).all() else {}


def _drawn(full: Examples, draws: list[np.ndarray]) -> list[Examples]:
    """Any weights have had their say in the draw."""
    return [Examples(full.x[each], full.targets[each]) for each in draws]


def _compared(scores: np.ndarray) -> dict[str, Any]:
    """From (the distilled set and then each draw, the test rows and then each resample). Both add to the noise."""
    ours, random = scores[0], scores[1:]
    variance = (ours - random.mean(0))[1:].var() + random[:, 0].var(ddof=1) / len(random)
    return {
        "distilled": float(ours[0]),
        "random": float(random[:, 0].mean()),
        "noise": CONFIDENCE * float(variance**0.5),
    }
