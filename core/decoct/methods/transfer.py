"""LD's default objective: several learners, each fitted to the points, should all predict the data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from decoct.descent import adam
from decoct.kernels.distances import squared_distances
from decoct.kernels.ntk import scaled_ntk
from decoct.methods.episodes import MOST_POINTS, RAREST, Episodes
from decoct.methods.movable import Movable
from decoct.methods.pairwise_svm import MOST_CLASSES, pairwise_support_vectors
from decoct.methods.posterior import as_values
from decoct.methods.problem import Problem
from decoct.methods.readouts import (
    LOGIT_SCALE,
    SVM_POINTS,
    Lesson,
    gaussian_process,
    linear,
    nearest_neighbour,
    network,
    support_vectors,
)
from decoct.methods.table_readouts import false_splits, five_neighbours, random_tree, stumps
from decoct.progress import Tick

STEPS = {"low": 100, "normal": 320, "high": 1_500}
EPOCHS = {"low": 10, "normal": 16, "high": 100}  # on little data, more steps only learn the rows by heart
FEWEST_STEPS = 40
BATCH = 1_024
SOFT_LABEL_RATE = 0.02
RESPONSE_RATE = 0.003  # any faster, and responses grow extreme to suit the smooth learners, which misleads trees
PULL = 0.3  # towards the start. Unchecked, the points drift to where only the read-outs can use them.


@dataclass(frozen=True)
class Recipe:
    """Points fitted for one learner fail for others. These weights balance the learners' scores on unseen rows."""

    readouts: dict[Callable[[Lesson], Tensor], float]
    false_splits: float = 0.0
    jitter: float = 0.0  # noise on the rows, as a share of their distance from the points; it curbs overfitting


LATENTS = Recipe(
    {gaussian_process: 3.8, network: 0.8, linear: 1.7, support_vectors: 3.3, nearest_neighbour: 3.8}, jitter=0.4
)
PAIRWISE = replace(
    LATENTS,
    readouts={
        **LATENTS.readouts,
        linear: 2.2,
        support_vectors: 2,
        nearest_neighbour: 4.8,
        pairwise_support_vectors: 0.8,
    },
)
ARRAY_CLASSES = Recipe({**LATENTS.readouts, linear: 2, support_vectors: 2.2, nearest_neighbour: 2.5, random_tree: 1.3})
TABLE_CLASSES = Recipe(
    {gaussian_process: 0.7, linear: 1.2, support_vectors: 2.5, five_neighbours: 2.3, random_tree: 3}, 10
)
# A rare class is found by ranking rows, which an SVM does best from so few points.
RARE_CLASS = replace(TABLE_CLASSES, readouts={**TABLE_CLASSES.readouts, support_vectors: 8})
COLUMN_RESPONSES = Recipe(
    {gaussian_process: 1, linear: 1, support_vectors: 1, nearest_neighbour: 1.5, five_neighbours: 1, stumps: 2}
)


def _recipe(problem: Problem) -> Recipe:
    """Trees split on columns, so they are served where the points keep the data's own."""
    if not problem.keeps_columns:
        sizes = set(problem.counts)
        few_full_classes = len(problem.counts) <= MOST_CLASSES and len(sizes) == 1 and min(sizes) > SVM_POINTS
        whole = problem.m <= MOST_POINTS[problem.options.effort]
        return PAIRWISE if problem.classified and few_full_classes and whole else LATENTS
    if not problem.classified:
        return COLUMN_RESPONSES
    if not problem.is_table:
        return ARRAY_CLASSES
    rarest = min(map(len, problem.members())) * len(problem.counts) / len(problem.rows)
    return RARE_CLASS if rarest < RAREST else TABLE_CLASSES


def transfer(problem: Problem, points: Movable, targets: Tensor, tick: Tick) -> list[float]:
    """Moves `points`, and responses in `targets`, in place. Classes stay fixed. Returns the loss curve."""
    assert problem.targets is not None
    latents, effort, classified = problem.latents, problem.options.effort, problem.classified
    recipe = _recipe(problem)
    kernel, energy = scaled_ntk(latents), float(latents[:4096].square().sum(1).mean()) or 1.0
    batch = min(BATCH, max(len(latents) // 4, 64))
    episodes, start = Episodes(problem, targets, batch), points.latents(0.0).detach().clone()
    steps = min(STEPS[effort], max(FEWEST_STEPS, EPOCHS[effort] * len(latents) // batch))
    # One batch of noise serves every step, since it meets other rows each time.
    gap = (squared_distances(latents[:256], start).amin(1).mean() / latents.shape[1]).sqrt()
    jitters = latents.new_empty(batch, latents.shape[1]).normal_(generator=problem.generator) * (recipe.jitter * gap)
    values = as_values(targets, len(problem.counts))
    free_values, (lowest, highest) = values.clone(), problem.targets.aminmax(dim=0)
    log_temperatures = latents.new_full((len(recipe.readouts),), math.log(LOGIT_SCALE))

    def error(answers: Tensor, truth: Tensor, temperature: Tensor) -> Tensor:
        if not classified:
            return mse_loss(answers, truth)
        # With the classes first, the softmax runs along contiguous rows, which is several times faster.
        return cross_entropy((answers * temperature).T[None], truth[None])

    def loss(done: float) -> Tensor:
        episode, moved = episodes.draw(), points.latents(done)
        hard, soft = (each[episode.points][:, episode.columns] for each in (values, free_values))
        rows = latents[episode.rows].add_(jitters)
        lesson = Lesson(moved[episode.points], hard, soft, rows, classified, kernel, energy, problem.generator)
        total = PULL / energy * (moved - start)[episode.points].square().sum(1).mean()
        for (readout, weight), temperature in zip(recipe.readouts.items(), log_temperatures.exp(), strict=True):
            total = total + weight * error(readout(lesson), episode.truth, temperature)
        if recipe.false_splits:
            total = total + recipe.false_splits * false_splits(lesson, as_values(episode.truth, hard.shape[1]))
        return total

    def constrain() -> None:
        points.constrain()
        if not classified:
            values.clamp_(lowest, highest)

    groups = [(points.variables, points.rate), (free_values, SOFT_LABEL_RATE)]
    groups.append((log_temperatures, 0.03) if classified else (values, RESPONSE_RATE))
    return adam(groups, loss, steps, tick, constrain)
