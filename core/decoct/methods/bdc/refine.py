"""Moves BDC's points down the MMD: by L-BFGS where it can, and by Adam to keep rows valid and to teach well."""

import torch
from torch import Tensor

from decoct.learners.neighbours import five_neighbours
from decoct.learners.stand_in import Panel, PointsAndBatch, StandIn
from decoct.learners.svm import gaussian_fit
from decoct.methods.bdc.sketch import Sketch
from decoct.methods.moving import MovingPoints
from decoct.methods.parts import WHOLE_POINTS
from decoct.methods.spaces import Space
from decoct.numerics.descent import lbfgs
from decoct.numerics.kernels.joint import with_labels
from decoct.options import WORK
from decoct.progress import Tick, part

MMD_STEPS = 256
TOLERANCE = 0.08  # the gain in squared MMD that is worth 16 more steps of L-BFGS
TEACHING_BATCH = 512
# Many sets have nearly the least joint MMD. These learners' error picks among them, for this many times the
# squared MMD of random rows.
TEACHING = 0.25
TAUGHT: list[StandIn] = [gaussian_fit, five_neighbours]


def refine(space: Space, sketch: Sketch, rows: Tensor, start: Tensor, tick: Tick) -> tuple[Tensor, list[float]]:
    """Improves on `start`, which holds some of the labelled `rows`. Returns the points and the loss curve."""
    problem = space.problem
    # The parts' errors average out, so each of many parts needs fewer steps.
    steps = problem.scaled(MMD_STEPS * min(1.0, WHOLE_POINTS / problem.m) ** 0.5)
    if space.jumps.any():
        return _stochastic_pass(space, sketch, rows, start, steps, tick)
    tolerance, bounds = TOLERANCE / WORK[problem.options.effort], (rows.amin(0), rows.amax(0))
    points, curve = lbfgs(sketch.squared_mmd, start, *bounds, steps, tolerance, part(tick, 0, 0.7), problem.replay)
    if problem.task.outputs:
        points, _ = _stochastic_pass(space, sketch, rows, points, steps // 3, part(tick, 0.7, 1))
    return points, curve


def _stochastic_pass(
    space: Space, sketch: Sketch, rows: Tensor, start: Tensor, steps: int, tick: Tick
) -> tuple[Tensor, list[float]]:
    task, generator, width = space.problem.task, space.problem.generator, space.data.shape[1]
    moving = MovingPoints(space, start[:, :width], start[:, width:])
    columns = task.columns(task.strata(moving.targets).unique())  # a part of a large set has only some classes
    panel = Panel(TAUGHT, rows.device)
    energy = float(sketch.landmarks[:, :width].square().sum(1).mean()) or 1.0

    def loss(done: Tensor) -> Tensor:
        points = moving.at(done)
        total = sketch.squared_mmd(with_labels(points, moving.targets))
        if not task.outputs:
            return total
        batch = rows[torch.randint(len(rows), (TEACHING_BATCH,), generator=generator, device=rows.device)]
        values, truth = (task.values(each)[:, columns] for each in (moving.targets, batch[:, width:]))
        given = PointsAndBatch(points, values, values, batch[:, :width], task, energy, generator)
        return total + TEACHING / len(start) * panel.errors(given, truth).sum()

    curve = moving.descend(loss, steps, tick, [panel.log_sharpness])
    return with_labels(moving.at(1.0), moving.targets), curve
