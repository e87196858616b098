"""LD's default objective: several learners, each fitted to the points, should all predict the data."""

import math

import torch
from torch import Tensor

from decoct.learners import STAND_INS
from decoct.learners.stand_in import TINY, PointsAndBatch
from decoct.methods.ld.episodes import Episodes
from decoct.methods.moving import LABEL_RATE, MovingPoints
from decoct.methods.spaces import Space
from decoct.numerics.distances import head, squared_distances
from decoct.progress import Tick
from decoct.tasks.classes import LOGIT_SCALE

TRANSFER_STEPS = 320
TRANSFER_EPOCHS = 32  # on little data, more steps only learn the rows by heart
TRANSFER_BATCH = 1_024
BLUR = 0.4  # noise on the rows, as a share of their distance from the points; it curbs overfitting


def transfer(space: Space, moving: MovingPoints, tick: Tick) -> list[float]:
    """Minimises the mean over the stand-ins of loss / (loss at the start). Returns the loss curve."""
    problem, task, latents = space.problem, space.problem.task, space.problem.latents
    batch = min(TRANSFER_BATCH, max(len(latents) // 4, 64))
    steps = problem.scaled(min(TRANSFER_STEPS, TRANSFER_EPOCHS * max(len(latents) / batch, 1)))
    episodes, start = Episodes(problem, moving.targets, batch), space.to_latents(moving.at(0.0))
    energy = float(head(latents).square().sum(1).mean()) or 1.0
    # One batch of noise serves every step, since it meets other rows each time.
    gap = (squared_distances(latents[:batch], start).amin(1).mean() / latents.shape[1]).sqrt()
    blur = latents.new_empty(batch, latents.shape[1]).normal_(generator=problem.generator) * (BLUR * gap)
    soft_values = task.values(moving.targets).clone()
    log_sharpness = latents.new_full((len(STAND_INS),), math.log(LOGIT_SCALE))

    def losses(points: Tensor) -> Tensor:
        some, rows, columns = episodes.draw()
        hard, soft = (each[some][:, columns] for each in (task.values(moving.targets), soft_values))
        given = PointsAndBatch(points[some], hard, soft, latents[rows].add_(blur), task, energy, problem.generator)
        truth, pairs = task.values(problem.targets[rows])[:, columns], zip(STAND_INS, log_sharpness.exp(), strict=True)
        return torch.stack([task.loss(stand_in(given), truth, sharpness) for stand_in, sharpness in pairs])

    first, others = losses(start) + TINY, [(soft_values, LABEL_RATE), (log_sharpness, LABEL_RATE)]
    return moving.descend(lambda done: (losses(space.to_latents(moving.at(done))) / first).mean(), steps, tick, others)
