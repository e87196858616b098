import numpy as np
import pytest
from sklearn import metrics

from decoct.evaluation.metrics import METRICS

RNG = np.random.default_rng(0)
WEIGHTS = np.r_[np.ones((1, 300)), RNG.exponential(size=(3, 300))]


def chances(classes):
    """With many ties, as a small forest gives."""
    votes = RNG.integers(1, 5, (300, classes))
    return votes / votes.sum(1, keepdims=True), RNG.integers(classes, size=(300, 1))


def responses():
    truth = 1e6 + RNG.normal(size=(300, 2)) * [1, 50]
    return truth + RNG.normal(size=(300, 2)), truth


CASES = {
    "auc": (chances(2), lambda y, answers, **how: metrics.roc_auc_score(y, answers[:, 1], **how)),
    "accuracy": (chances(4), lambda y, answers, **how: metrics.accuracy_score(y, answers.argmax(1), **how)),
    "balanced_accuracy": (
        chances(4),
        lambda y, answers, **how: metrics.balanced_accuracy_score(y, answers.argmax(1), **how),
    ),
    "log_loss": (chances(4), metrics.log_loss),
    "r2": (responses(), metrics.r2_score),
    "mae": (responses(), metrics.mean_absolute_error),
}


@pytest.mark.parametrize("name", METRICS)
def test_each_metric_is_scikit_learns_under_every_weighting(name):
    (answers, targets), theirs = CASES[name]
    expected = [theirs(targets.squeeze(), answers, sample_weight=each) for each in WEIGHTS]
    np.testing.assert_allclose(METRICS[name](WEIGHTS, answers, targets), expected, rtol=1e-6)
