"""Tries sets of rows in real learners, beside as many random rows, on validation rows."""

from dataclasses import dataclass

import numpy as np

from decoct.evaluation.scorer import Examples, Outcome, Scorer
from decoct.evaluation.scores import CONFIDENCE
from decoct.evaluation.wording import LOWER_IS_BETTER
from decoct.progress import Tick

CALIBRATED = ("boosting", "linear")  # whose probabilities people use. A forest's log loss hangs on a few zeros.


@dataclass(frozen=True)
class Standing:
    gains: np.ndarray  # over random rows, in each learner, as shares of what those fall short of perfect
    noises: np.ndarray
    losses: np.ndarray  # in the probabilities, likewise

    @property
    def is_ahead(self) -> bool:
        return bool((self.gains >= 0).all() and (self.losses <= 0).all())

    @property
    def merit(self) -> tuple[bool, float]:
        """No learner may be clearly behind. After that, a likely loss in one counts as much as a gain in all."""
        # The first learner is the likeliest. Its gain counts twice and its probabilities alone, where the others'
        # probabilities count only if they spoil the mean.
        worse = [self.losses[0], self.losses.mean()] if len(self.losses) else []
        setbacks = float(np.r_[-self.gains - self.noises / 2, worse].clip(0).sum())
        return bool((self.gains >= -self.noises).all()), float(np.r_[self.gains[0], self.gains].mean()) - setbacks


def shortfall(scores: np.ndarray, metric: str) -> np.ndarray:
    return scores if metric in LOWER_IS_BETTER else 1 - scores


def try_sets(
    scorer: Scorer, names: list[str], sets: list[Examples], random: list[Examples], tick: Tick
) -> list[Standing]:
    outcomes = scorer.outcomes(names, [*sets, *random], len(sets[0].x), tick)
    outcomes = {name: each for name, each in outcomes.items() if np.isfinite([one.scores[0] for one in each]).all()}
    if not outcomes:
        return [Standing(*np.zeros((3, 1)))] * len(sets)
    # (learners, sets and then draws, the validation rows and then each resample)
    short = np.array([[shortfall(one.scores, scorer.metric) for one in each] for each in outcomes.values()])
    usual = short[:, len(sets) :].mean(1, keepdims=True)
    gains, luck = np.split((usual - short) / max(usual[..., 0].mean(), 1e-6), [len(sets)], 1)
    # As in the verdict, both the validation rows and the few draws add to the noise.
    of_draws = luck[..., 0].var(1, keepdims=True) / max(1, len(random) - 1)
    noises = CONFIDENCE * (np.nanvar(gains[..., 1:], axis=2) + of_draws) ** 0.5
    logs = np.array([_log_losses(each) for name, each in outcomes.items() if _is_calibrated(name, each, names)])
    logs = logs.reshape(-1, len(sets) + len(random))
    losses = logs[:, : len(sets)] / np.maximum(logs[:, len(sets) :].mean(1, keepdims=True), 1e-6) - 1
    return [Standing(gains[:, at, 0], noises[:, at], losses[:, at]) for at in range(len(sets))]


def _is_calibrated(name: str, outcomes: list[Outcome], names: list[str]) -> bool:
    return (name in CALIBRATED or len(names) == 1) and all("log_loss" in each.extras for each in outcomes)


def _log_losses(outcomes: list[Outcome]) -> list[float]:
    return [each.extras["log_loss"] for each in outcomes]
