"""The metrics, each for many weightings of the test rows at once, so that a bootstrap costs little.

Each takes weights (b, n), answers (n, outputs) and targets (n, t), and gives (b,).
"""

import numpy as np

SMALLEST_CHANCE = np.finfo(np.float64).eps  # as in scikit-learn


def _mean(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return weights @ values / weights.sum(1).reshape(-1, *[1] * (values.ndim - 1))


def _sums(weights: np.ndarray, values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """(b, distinct keys): the weighted sums of `values` within each key, in the keys' order."""
    from scipy import sparse  # slow to load

    return weights @ sparse.csc_array(
        (values.astype(float), (np.arange(len(keys)), np.unique(keys, return_inverse=True)[1]))
    )


def auc(weights: np.ndarray, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    negatives, positives = (_sums(weights, targets[:, 0] == each, answers[:, 1] - answers[:, 0]) for each in (0, 1))
    return (positives * (negatives.cumsum(1) - negatives / 2)).sum(1) / (negatives.sum(1) * positives.sum(1))


def accuracy(weights: np.ndarray, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return _mean(weights, answers.argmax(1) == targets[:, 0])


def balanced_accuracy(weights: np.ndarray, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    right = answers.argmax(1) == targets[:, 0]
    return np.nanmean(_sums(weights, right, targets[:, 0]) / _sums(weights, np.ones_like(right), targets[:, 0]), 1)


def log_loss(weights: np.ndarray, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return _mean(weights, -np.log(np.take_along_axis(answers, targets.astype(int), 1)[:, 0].clip(SMALLEST_CHANCE)))


def r2(weights: np.ndarray, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A response that does not vary scores 0."""
    targets, answers = targets - targets[0], answers - targets[0]
    variances = _mean(weights, targets**2) - _mean(weights, targets) ** 2
    return np.where(variances > 0, 1 - _mean(weights, (answers - targets) ** 2) / variances, 0).mean(1)


def mae(weights: np.ndarray, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return _mean(weights, np.abs(answers - targets)).mean(1)


METRICS = {each.__name__: each for each in (auc, accuracy, balanced_accuracy, log_loss, r2, mae)}
