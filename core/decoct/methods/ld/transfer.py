"""LD's default objective: several learners, each fitted to the points, should all predict the data."""

import torch
from torch import Tensor

from decoct.learners import STAND_INS
from decoct.learners.splits import false_splits
from decoct.learners.stand_in import TINY, Panel, PointsAndBatch
from decoct.methods.ld.episodes import Episodes
from decoct.methods.moving import MovingPoints
from decoct.methods.spaces import Space
from decoct.numerics.distances import head
from decoct.progress import Tick

TRANSFER_STEPS = 320
NAMED_STEPS = 560  # for one learner, each of whose steps costs less
TRANSFER_EPOCHS = 32  # on little data, more steps only learn the rows by heart
TRANSFER_BATCH = 512  # twice as many rows gained a tenth of a point, in a quarter more time


def transfer(space: Space, moving: MovingPoints, tick: Tick) -> list[float]:
    """Minimises the mean over the learners of error / (error at the start). Returns the loss curve."""
    problem, task, latents = space.problem, space.problem.task, space.problem.latents
    batch = min(problem.scaled(TRANSFER_BATCH, 0.5), max(len(latents) // 4, 64))
    named = problem.learner.stand_ins if problem.learner else ()
    steps = problem.scaled(
        min(NAMED_STEPS if named else TRANSFER_STEPS, TRANSFER_EPOCHS * max(len(latents) / batch, 1))
    )
    episodes = Episodes(problem, moving.targets, batch)
    energy = float(head(latents).square().sum(1).mean()) or 1.0
    soft_values, panel = task.values(moving.targets).clone(), Panel(named or STAND_INS, latents.device)

    def errors(done: Tensor | float) -> Tensor:
        points = space.to_latents(moving.at(done))
        some, rows, columns = episodes.draw()
        hard, soft = (each[some][:, columns] for each in (task.values(moving.targets), soft_values))
        given = PointsAndBatch(points[some], hard, soft, latents[rows], task, energy, problem.generator)
        truth = task.values(problem.targets[rows])[:, columns]
        if named or task.has_quantities:  # with responses, the term for trees loses more than it gains
            return panel.errors(given, truth)
        # Where the columns are the user's own, trees are likely, and stand for both a forest and boosting.
        return torch.cat([panel.errors(given, truth), false_splits(given, truth).expand(2 if problem.maker else 1)])

    first = errors(0.0) + TINY
    return moving.descend(lambda done: (errors(done) / first).mean(), steps, tick, [soft_values, panel.log_sharpness])
