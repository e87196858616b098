"""LD's default objective: several learners, each fitted to the points, should all predict the data."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from decoct.descent import adam
from decoct.kernels.ntk import scaled_ntk
from decoct.methods import readouts
from decoct.methods.episodes import Episodes
from decoct.methods.movable import Movable
from decoct.methods.posterior import as_values
from decoct.methods.problem import Problem
from decoct.methods.readouts import Lesson
from decoct.progress import Tick

STEPS = {"low": 100, "normal": 320, "high": 1_500}
EPOCHS = {"low": 10, "normal": 25, "high": 100}  # on little data, more steps only learn the rows by heart
FEWEST_STEPS = 40
BATCH = 1_024
LABEL_RATE = 0.02
PULL = 0.4  # towards the start. Unchecked, the points drift to where only the stand-ins can read them.

# Points fitted for one learner fail for others. The weights balance the learners' test accuracies.
READOUTS: dict[Callable[[Lesson], Tensor], float] = {
    readouts.gaussian_process: 3.0,
    readouts.network: 1.0,
    readouts.linear: 0.5,
    readouts.support_vectors: 1.0,
    readouts.nearest_neighbour: 1.5,
}


def transfer(problem: Problem, points: Movable, targets: Tensor, tick: Tick) -> list[float]:
    """Moves `points`, and responses in `targets`, in place. Classes stay fixed. Returns the loss curve."""
    assert problem.targets is not None
    latents, effort, classified = problem.latents, problem.options.effort, problem.classified
    kernel, energy = scaled_ntk(latents), float(latents[:4096].square().sum(1).mean()) or 1.0
    batch = min(BATCH, max(len(latents) // 4, 64))
    episodes, start = Episodes(problem, targets, batch), points.latents(0.0).detach().clone()
    values = as_values(targets, len(problem.counts))
    free_values, (lowest, highest) = values.clone(), problem.targets.aminmax(dim=0)
    log_temperatures = latents.new_full((len(READOUTS),), math.log(readouts.LOGIT_SCALE))

    def loss(done: float) -> Tensor:
        episode, moved = episodes.draw(), points.latents(done)
        labels = (each[episode.points][:, episode.columns] for each in (values, free_values))
        lesson = Lesson(moved[episode.points], *labels, latents[episode.rows], classified, kernel, energy)
        total = PULL / energy * (moved - start)[episode.points].square().sum(1).mean()
        for (readout, weight), temperature in zip(READOUTS.items(), log_temperatures.exp(), strict=True):
            answers = readout(lesson)
            # With the classes first, the softmax runs along contiguous rows, which is several times faster.
            error = cross_entropy((answers * temperature).T[None], episode.truth[None]) if classified else mse_loss(answers, episode.truth)
            total = total + weight * error
        return total

    def constrain() -> None:
        points.constrain()
        if not classified:
            values.clamp_(lowest, highest)

    groups = [(points.variables, points.rate), (free_values, LABEL_RATE)]
    groups.append((log_temperatures, 0.03) if classified else (values, LABEL_RATE))
    steps = min(STEPS[effort], max(FEWEST_STEPS, EPOCHS[effort] * len(latents) // batch))
    return adam(groups, loss, steps, tick, constrain)
