import numpy as np

from decoct.evaluation.trial import Standing
from decoct.methods.ld.choice import best_set
from decoct.methods.rows.drafts import Drafts
from decoct.progress import silent
from decoct.tasks.classes import Classes

CLASSES = np.random.default_rng(0).choice(3, 1000, p=[0.7, 0.25, 0.05])


def rows(numbers):
    labels = CLASSES[numbers, None].astype(np.float32)
    return Drafts(numbers[:, None].astype(np.float32), labels, labels, numbers)


PLAIN, FIRST, SECOND = (rows(np.arange(at, at + 100)) for at in (0, 60, 500))


def chosen(*gains):
    """Each set that is tried, the plain one being the third, gets the next of these gains over random rows."""
    found = (Standing(np.array(each), np.full(len(each), 0.03), np.zeros(0)) for each in gains)
    task, rng = Classes(np.arange(3)), np.random.default_rng(0)
    return best_set([FIRST, SECOND], PLAIN, lambda sets, _: [next(found) for _ in sets], task, rng, silent)


def test_of_two_sets_with_like_mean_gains_the_one_for_boosting_is_given():
    assert chosen([0.3, 0.1, 0.1], [0.0, 0.1, 0.42], [0.1, 0.1, 0.1]) is FIRST


def test_a_set_that_leaves_a_learner_behind_is_given_by_half_with_every_class_and_no_row_twice():
    found = chosen([0.4, -0.1, 0.1], [0.1, -0.2, 0.1], [0.05, 0, 0], [0.3, 0, 0.05])
    assert len(set(found.bases)) == 100
    assert set(found.bases) <= {*FIRST.bases, *PLAIN.bases}
    assert 45 <= np.isin(found.bases, FIRST.bases).sum() < 90
    assert np.bincount(CLASSES[found.bases]).tolist() == np.bincount(CLASSES[PLAIN.bases]).tolist()


def test_the_plain_set_is_given_if_the_half_too_leaves_a_learner_behind():
    assert chosen([0.4, -0.1, 0.1], [0.1, -0.2, 0.1], [0.05, 0, 0], [0.3, -0.05, 0.05]) is PLAIN
