import numpy as np
import pytest

from decoct import Options
from decoct.evaluation.plans import plan_fits
from decoct.learners import LEARNERS
from decoct.tasks.classes import Classes
from decoct.tasks.responses import Responses


def plans(rows, width, task, m=256):
    test, sizes = np.random.default_rng(0).normal(size=(300, width)), [*[m] * 5, rows]
    found = plan_fits(LEARNERS, sizes, m, test, task, Options(method="ld"))
    return {each.name: each for each in found}, sum(each.seconds(size) for each in found for size in sizes)


def test_every_learner_that_can_takes_all_the_rows():
    found, _ = plans(30_000, 12, Classes(np.arange(2)))
    assert [name for name, each in found.items() if each.work.rows < 30_000] == ["svm"]


@pytest.mark.parametrize("task", [Classes(np.arange(2)), Classes(np.arange(1000)), Responses.of(np.eye(50))])
@pytest.mark.parametrize("width", [5, 256])
def test_the_planned_work_is_bounded_and_includes_boosting(task, width):
    found, seconds = plans(500_000, width, task)
    assert "boosting" in found
    assert seconds < 10


@pytest.mark.parametrize("rows", range(20_000, 100_000, 10_000))
def test_no_one_fit_outlasts_the_whole_evaluation(rows):
    found, _ = plans(rows, 50, Classes(np.arange(2)))
    assert max(each.seconds(rows) for each in found.values()) < 4.5
