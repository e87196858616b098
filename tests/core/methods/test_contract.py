"""What every method gives back, for every task, space and output."""

import numpy as np
import pytest
import torch
from sklearn.metrics import accuracy_score, r2_score

from decoct.data.preparation import Domain
from decoct.encoders.interface import Training
from decoct.encoders.layers import rescaling, run
from decoct.encoders.pca import principal_axes
from decoct.learners import LEARNERS
from decoct.methods import METHODS
from decoct.methods.contract import Problem
from decoct.options import TRAITS, Options
from decoct.progress import silent
from decoct.tasks.classes import Classes
from decoct.tasks.responses import Responses
from decoct.tasks.task import Task

RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(size=(500, 4)) * [2, 1, 1, 0.2]
ROWS = np.c_[NUMBERS, np.eye(3)[RNG.integers(3, size=500)]].astype(np.float32)
CLASSES = np.digitize(NUMBERS[:, 0], [-1, 1])
TASKS = {
    "classes": (Classes(np.arange(3)), CLASSES, [9, 7, 8]),
    "responses": (Responses.of(NUMBERS[:, :2]), NUMBERS[:, :2], [24]),
    "no labels": (Task(), CLASSES, [24]),
}
CASES = [
    (method, task)
    for method in METHODS
    for task in TASKS
    if TASKS[task][0].outputs or TRAITS[method].keeps_distribution
]


def problem_of(method, task, space, output):
    task, labels, counts = TASKS[task]
    rows, targets = torch.tensor(ROWS), torch.from_numpy(task.to_targets(labels))
    generator = torch.Generator().manual_seed(0)
    codec = principal_axes(Training(rows, targets, task, None, "low", generator, silent), 3).codec(3)
    codec = METHODS[method].adapt(rescaling(rows.mean(0), torch.tensor(1.0)) if space == "columns" else codec, rows)
    domain = Domain(ROWS.min(0), ROWS.max(0), [slice(4, 7)] if space == "columns" else [])
    options = Options(method=method, output=output, effort="low")
    wanted = task, counts, codec, domain, options, generator, "r2" if task.classes is None else "accuracy"
    return Problem(rows, run(codec.encoder, rows), targets, *wanted, judging=0, learners=LEARNERS)


def test_every_method_has_its_traits_and_its_option():
    assert set(METHODS) == set(TRAITS) == set(Options.model_json_schema()["properties"]["method"]["enum"])


@pytest.mark.parametrize("output", ["synthetic", "rows"])
@pytest.mark.parametrize("space", ["latents", "columns"])
@pytest.mark.parametrize(("method", "task"), CASES)
def test_the_contract(method, task, space, output):
    problem, ticks = problem_of(method, task, space, output), []
    found, task = METHODS[method].distil(problem, ticks.append), problem.task
    points, untouched = found.points, problem_of(method, next(k for k in TASKS if TASKS[k][0] is task), space, output)

    assert torch.bincount(task.strata(points.targets)).tolist() == problem.counts
    assert all(each.isfinite().all() and not each.requires_grad for each in vars(points).values())
    assert ((problem.targets.amin(0) <= points.targets) & (points.targets <= problem.targets.amax(0))).all()
    assert all(torch.equal(getattr(problem, name), getattr(untouched, name)) for name in vars(points))
    assert torch.equal(METHODS[method].distil(untouched, silent).points.latents, points.latents)
    assert 0 <= min(ticks) < max(ticks) <= 1
    assert found.codec.encoder is problem.codec.encoder

    if output == "rows":
        assert len(found.chosen.unique()) == problem.m
        assert all(torch.equal(getattr(problem, name)[found.chosen], each) for name, each in vars(points).items())
    else:
        assert found.chosen is None
        torch.testing.assert_close(run(found.codec.decoder, points.latents), points.rows)
    if space == "columns":
        assert np.isin(points.rows, ROWS).all()
        assert (points.rows[:, 4:].sum(1) == 1).all()

    assert (found.predictor is None) == (not task.outputs)
    assert (found.soft_labels is None) == (found.soft_label_form is None)
    if found.predictor is not None:
        values = task.values(points.targets) if found.soft_labels is None else found.soft_labels
        answers = task.decide(found.predictor.given(points.latents, values)(problem.latents))
        assert (r2_score if task.classes is None else accuracy_score)(problem.targets, answers) > 0.75
