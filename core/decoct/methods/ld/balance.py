"""Keeps a set right for a linear model, while its rows are chosen for what trees get wrong."""

import numpy as np

from decoct.numerics.distances import HEAD_ROWS

FEWEST_SWAPS, SWAPPED = 24, 1 / 12  # in each step, and as a share of the spare rows
DAMPING = 2.0  # rows for each column. With fewer, mending the linear fit would cost the responses all else they say.
WIDEST = 2_048  # whitening more columns takes longer than all else


class Balance:
    """A linear model learns from a set what it learns from all the rows, if that fit's gradient on the set is zero.

    That gradient is the sum over the set of (the row, and a 1) x (values - the fit's answers). No model is trained.
    """

    def __init__(self, x: np.ndarray, answers: np.ndarray, m: int) -> None:
        """For sets of m of these shuffled rows, with the `answers` that a linear fit to all the data gives them."""
        x, self._answers = x[:, :WIDEST] - x[:HEAD_ROWS, :WIDEST].mean(0), answers
        some = x[: 2 * HEAD_ROWS]
        variances, axes = np.linalg.eigh((some.T @ some).astype(np.float64) / len(some))
        # In these units an error in the gradient costs the same in every direction, at the usual penalty.
        whiten = axes * variances.clip(0) ** 0.5 / (variances.clip(0) + 1 / m)
        self._rows = np.c_[x @ whiten.astype(np.float32), np.ones(len(x), np.float32)]

    def choose(self, rows: np.ndarray, values: np.ndarray, strata: np.ndarray, movable: np.ndarray) -> np.ndarray:
        """Places among `rows`: the first m, with some `movable` (m,) ones swapped for later ones of their stratum."""
        m, x, errors = len(movable), self._rows[rows], (values - self._answers[rows]).astype(np.float32)
        gradient, chosen = x[:m].T @ errors[:m], np.arange(m)
        sizes = np.where(np.r_[movable, np.ones(len(rows) - m, bool)], (x**2).sum(1) * (errors**2).sum(1), np.inf)
        for _ in range(max(FEWEST_SWAPS, round(SWAPPED * (len(rows) - m)))):
            along = 2 * ((x @ gradient) * errors).sum(1)  # with `sizes`, what a row adds to the squared gradient
            new = m + int((sizes + along)[m:].argmin())
            without = np.where(strata == strata[new], sizes - along - 2 * (x @ x[new]) * (errors @ errors[new]), np.inf)
            old = int(without[:m].argmin())
            if not sizes[new] + along[new] + without[old] < 0:
                break
            gradient += np.outer(x[new], errors[new]) - np.outer(x[old], errors[old])
            chosen[old], sizes[[old, new]] = new, np.inf
        return chosen

    def excess(self, rows: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """The least that must be taken off these rows' responses, to mend what swaps have left of the gradient."""
        x = self._rows[rows]
        gram = x.T @ x + DAMPING * x.shape[1] * np.eye(x.shape[1], dtype=np.float32)
        return x @ np.linalg.solve(gram, x.T @ (responses - self._answers[rows]))
