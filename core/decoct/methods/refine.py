"""BDC's stochastic pass, for what L-BFGS cannot do: keep a table's rows valid, and make labelled points teach well."""

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from decoct.descent import adam
from decoct.kernels.ntk import NTK
from decoct.methods.problem import Problem
from decoct.methods.readouts import Lesson, support_vectors
from decoct.methods.sketch import Sketch
from decoct.methods.table_readouts import five_neighbours
from decoct.methods.validity import ValidRows
from decoct.progress import Tick

RATE = 0.04  # in standard deviations of each column; the points start near their best MMD
BATCH = 512
# Many sets have nearly the least joint MMD. The learners' error picks among them, for this many times the
# squared MMD of random rows.
TEACHING = 0.15


def refine(
    problem: Problem, sketch: Sketch, rows: Tensor, start: Tensor, steps: int, tick: Tick
) -> tuple[Tensor, list[float]]:
    """Moves the labelled rows `start` by Adam, within the range of the labelled `rows`."""
    width = (problem.latents if problem.snap is None else problem.rows).shape[1]
    low, high, rates = rows.amin(0), rows.amax(0), RATE * sketch.landmarks.std(0, correction=0)
    valid = None if problem.snap is None else ValidRows(problem.snap, start[:, :width], problem.rows, problem.generator)
    numbers, labels = start[:, :width].clone() if valid is None else valid.free, start[:, width:].clone()
    classes = labels.unique()  # a part of a large set has only some of them
    energy = float(sketch.landmarks[:, :width].square().sum(1).mean()) or 1.0

    def points(done: float) -> Tensor:
        return torch.cat([numbers if valid is None else valid.at(done), labels], 1)

    def values(labelled: Tensor) -> Tensor:
        return (labelled[:, width:] == classes).float() if problem.classified else labelled[:, width:]

    def loss(done: float) -> Tensor:
        moved = points(done)
        if problem.targets is None:
            return sketch.squared_mmd(moved)
        batch = rows[torch.randint(len(rows), (BATCH,), generator=problem.generator, device=rows.device)]
        taught, truth = values(moved), values(batch)
        lesson = Lesson(
            moved[:, :width], taught, taught, batch[:, :width], problem.classified, NTK(), energy, problem.generator
        )
        error = sum(mse_loss(readout(lesson), truth) for readout in (support_vectors, five_neighbours))
        return sketch.squared_mmd(moved) + TEACHING / len(start) * error / (truth.var(0).mean() + 1e-3)

    def constrain() -> None:
        numbers.clamp_(low[:width], high[:width])
        labels.clamp_(low[width:], high[width:])

    groups = [(numbers, rates[:width] if valid is None else valid.rate), (labels, rates[width:])]
    curve = adam(groups, loss, steps, tick, constrain)
    return points(1.0), curve
