"""A booster with its trees held still, which then says what each of its training rows does to its other answers."""

from typing import Any

import numpy as np
import torch

from decoct.learners.boosting import USUAL_BINS, boosting_settings, train_boosters
from decoct.tasks.task import Task

MOST_LEAVES = 64
# XGBoost's defaults in LightGBM's words. It has learnt nearly all that it will in as many rounds as this share.
DEEP = {"max_depth": 6, "num_leaves": MOST_LEAVES, "min_data_in_leaf": 1, "min_data_in_bin": 1, "min_child_weight": 1}
DEEP_ROUNDS = 0.4


class FrozenBooster:
    """Fitted to m rows, and asked about n others. In round t a score rises by rate * sum(y - p) / sum(h) over its leaf.

    There p is the answer so far and h its slope. Two classes have one score, and otherwise each output has its own.
    """

    def __init__(
        self, task: Task, x: np.ndarray, targets: np.ndarray, asked: np.ndarray, *, deep: bool, **more: int
    ) -> None:
        settings, self._m, self._classified = boosting_settings(task.outputs), len(x), task.classes is not None
        if deep:
            rounds = max(settings["n_estimators"] * DEEP_ROUNDS, min(settings["n_estimators"], 10))
            settings = DEEP | {"n_estimators": round(rounds), "learning_rate": 0.3, "reg_lambda": 1.0}
            if more.get("max_bin", USUAL_BINS) >= USUAL_BINS:  # coarser bins move a split further than that does
                x, asked = _as_xgboost_splits(x, asked)
        self._two = self._classified and task.outputs == 2
        values = task.values(torch.from_numpy(targets)).numpy()
        self._rate, self._y = settings["learning_rate"], values.T[1:] if self._two else values.T
        self._leaves = _leaves(train_boosters(task, x, targets, settings | more), np.r_[x, asked], len(self._y))
        means = self._y.mean(1, keepdims=True)
        start = np.log(means.clip(1e-9) / ((1 - means).clip(1e-9) if self._two else 1)) if self._classified else means
        scores, self._rounds = np.repeat(start.astype(np.float32), len(x) + len(asked), 1), []
        for leaves in self._leaves:
            answers = self._link(scores)
            own, where = answers[:, : self._m], leaves[:, : self._m]
            curvatures = self._sums(where, self._slopes(own)) + settings["reg_lambda"] + 1e-3 * self._classified + 1e-9
            steps = (self._sums(where, self._y - own) / curvatures).astype(np.float32)
            scores = scores + (self._rate * steps)[leaves]
            self._rounds.append((answers, curvatures, steps))
        self.answers = self._whole(self._link(scores)[:, self._m :])  # (n, outputs)

    def surprises(self) -> np.ndarray:
        """(m,) how far the rounds stay from each row's label. One that the others explain adds nothing."""
        late = self._rounds[len(self._rounds) // 4 :: 1 + len(self._rounds) // 20]
        return np.mean([np.abs(self._y - answers[:, : self._m]).sum(0) for answers, _, _ in late], axis=0)

    def influence(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pull (m + n, outputs) and toll (m + n,) of the m rows and then the n, by going back through the rounds.

        To first order, a row in the set with the values v adds pull . v - toll to sum(`wanted` (n, outputs) * scores).
        """
        m, wanted = self._m, wanted.T[1:] if self._two else wanted.T
        worth = np.concatenate([np.zeros_like(self._y), wanted], 1, dtype=np.float64)  # of each row's score
        pull, toll = np.zeros((2, *worth.shape), np.float32)
        for leaves, (answers, curvatures, steps) in zip(self._leaves[::-1], self._rounds[::-1], strict=True):
            share, slopes = (
                (self._rate * self._sums(leaves, worth) / curvatures).astype(np.float32)[leaves],
                self._slopes(answers),
            )
            pull += share
            toll += share * (answers + steps[leaves] * slopes)
            worth[:, :m] -= share[:, :m] * slopes[:, :m]
        return (np.r_[0 * pull, pull] if self._two else pull).T, toll.sum(0)

    def _sums(self, leaves: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(leaves.ravel(), weights.ravel(), len(self._y) * MOST_LEAVES)

    def _link(self, scores: np.ndarray) -> np.ndarray:
        if not self._classified:
            return scores
        if self._two:
            return 0.5 + 0.5 * np.tanh(scores / 2)
        chances = np.exp(scores - scores.max(0))
        return chances / chances.sum(0)

    def _slopes(self, answers: np.ndarray) -> np.ndarray:
        if not self._classified:
            return np.ones_like(answers)
        return answers * (1 - answers) * (1 if self._two else len(answers) / (len(answers) - 1))

    def _whole(self, answers: np.ndarray) -> np.ndarray:
        return (np.r_[1 - answers, answers] if self._two else answers).T


def _leaves(boosters: list[Any], x: np.ndarray, scores: int) -> np.ndarray:
    """(rounds, scores, rows), numbered apart for each score. A booster that stopped early has one leaf from then on."""
    found = [
        each.predict(x, pred_leaf=True, num_threads=1).reshape(len(x), -1, scores // len(boosters)) for each in boosters
    ]
    leaves = np.zeros((max(each.shape[1] for each in found), scores, len(x)), np.intp)
    for each, place in zip(found, np.split(leaves, len(found), 1), strict=True):
        place[: each.shape[1]] = each.transpose(1, 2, 0)
    leaves += MOST_LEAVES * np.arange(scores)[:, None]
    return leaves


def _as_xgboost_splits(x: np.ndarray, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """XGBoost splits at a training value, where LightGBM splits midway. So it sees a cell as the value below it.

    Of splits that part a node's rows alike it takes the lowest, and LightGBM the highest. So the columns are mirrored.
    """
    asked, ordered = asked.copy(), np.sort(x, 0)
    for at in np.flatnonzero(np.count_nonzero(np.diff(ordered, axis=0), 0) > 1):
        asked[:, at] = ordered[(np.searchsorted(ordered[:, at], asked[:, at], "right") - 1).clip(0), at]
    top = ordered[-1] + 1  # above 0, which LightGBM gives a bin of its own
    return top - x, top - asked
