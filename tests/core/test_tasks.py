import numpy as np
import pytest
import torch
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from decoct.learners import STAND_INS
from decoct.learners.linear import linear_fit
from decoct.learners.stand_in import PointsAndBatch
from decoct.learners.svm import gaussian_fit
from decoct.tasks import load_task
from decoct.tasks.classes import Classes
from decoct.tasks.responses import Responses

X, Y = make_classification(600, 8, n_informative=6, n_classes=3, class_sep=1.5, random_state=0)
X = (X - X.mean(0)) / X.std(0)
CLASSES, RESPONSES = Classes(np.arange(3)), Responses.of(X[:, :1] + Y[:, None])


def answers(stand_in, task, labels):
    """Trained on the first 90 rows, for all."""
    rows, values = torch.tensor(X).float(), task.values(torch.from_numpy(task.to_targets(labels[:90])))
    given = PointsAndBatch(rows[:90], values, values, rows, task, 8.0, torch.Generator().manual_seed(0))
    return task.to_labels(task.decide(stand_in(given)).numpy())


@pytest.mark.parametrize("labels", [np.array(["b", "a", "c", "a"]), np.array([True, False]), X[:9, 0], X[:9, :2]])
def test_labels_come_back_from_their_values_and_from_json(labels):
    task = Responses.of(labels) if labels.dtype.kind == "f" else Classes.found_in(labels)[0]
    values = task.values(torch.from_numpy(task.to_targets(labels)))
    found = load_task(task.to_json()).to_labels(task.decide(values).numpy())
    assert found.shape == labels.shape
    assert found.ravel().tolist() == pytest.approx(labels.ravel().tolist(), abs=1e-6)


def test_the_loss_of_classes_is_the_log_loss():
    scores = torch.tensor(X[:, :3])
    assert float(CLASSES.loss(scores, torch.eye(3)[Y])) == pytest.approx(log_loss(Y, scores.softmax(1)))


def test_stand_ins_answer_like_the_learners_that_they_stand_for():
    for stand_in, learner in ((linear_fit, LogisticRegression()), (gaussian_fit, SVC())):
        assert np.mean(answers(stand_in, CLASSES, Y) == learner.fit(X[:90], Y[:90]).predict(X)) > 0.9
    y = X[:, :1] + Y[:, None]
    expected = Ridge().fit(X[:90], y[:90]).predict(X).clip(y.min(), y.max())
    np.testing.assert_allclose(answers(linear_fit, RESPONSES, y).ravel(), expected.ravel(), atol=0.01)


@pytest.mark.parametrize("stand_in", STAND_INS)
def test_every_stand_in_learns(stand_in):
    assert np.mean(answers(stand_in, CLASSES, Y) == Y) > 0.45
