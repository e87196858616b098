"""Images that train a convolutional network: ridge regression from networks' features of them should fit the data."""

from typing import cast

import torch
from torch import Generator, Tensor

from decoct.encoders.cosines import FromCosines
from decoct.encoders.interface import EncodedRows
from decoct.encoders.layers import run
from decoct.learners.convnets import Build
from decoct.methods.contract import Fitted, Problem
from decoct.methods.ld.episodes import Episodes
from decoct.numerics.descent import adam
from decoct.numerics.distances import head
from decoct.numerics.images import channel_levels, shrunk
from decoct.numerics.solve import ridge
from decoct.progress import Tick
from decoct.tasks.classes import LOGIT_SCALE
from decoct.tasks.task import Task

STEPS, BATCH, EPISODE_IMAGES = 850, 192, 128
SMALL_SET, SMALL_POWER = 100, 0.3  # a smaller set costs less to move, so it takes the same rows in more steps
EFFORT_POWER = 0.75  # more steps gain slowly, and fewer lose fast
EPOCHS = 100  # on few images, more steps only learn them by heart
WIDTHS = (16, 24, 96)  # the last block sets how many features there are, and costs least
PLAIN_WIDTHS, PLAIN_SHARE = (12, 32), 0.5  # a second build, so that the images do not serve one alone
POOL, POOL_BATCH, POOL_RATE = 4, 50, 0.02
LIFE = 0.5  # a network's steps for each image of the set. If it lasts longer, the images come to suit its quirks.
PENALTY = 0.5  # of the features' energy
SHARPNESS = 2 * LOGIT_SCALE  # were it learnt, the images would rely on margins too thin for a real network
REACH = 1.3  # Adam's peak rate, times the root of the number of steps
SMOOTHNESS = 0.5  # each cosine's step goes by this power of its deviation in the data
OVERFLOW = 0.1  # the weight of what the pixels' range cuts off, which has no other gradient


class Pool:
    """Networks of all ages that train on the set, in turn. Their state is all in tensors, for replay."""

    def __init__(self, build: Build, task: Task, life: int, generator: Generator) -> None:
        self._build, self._task, self._life, self._generator = build, task, life, generator
        networks = [build.fresh(task.outputs, generator) for _ in range(POOL)]
        self._weights = [torch.stack(layers) for layers in zip(*networks, strict=True)]
        self._speeds = [torch.zeros_like(each) for each in self._weights]
        self._ages = torch.arange(POOL, device=generator.device) * life // POOL

    @torch.no_grad()
    def next(self, images: Tensor, values: Tensor) -> list[Tensor]:
        """The next network's weights, after one more step on some of these images."""
        for each in (*self._weights, *self._speeds, self._ages):
            each.copy_(each.roll(1, 0))
        weights, speeds = ([each[0] for each in stacks] for stacks in (self._weights, self._speeds))
        is_old = self._ages[0] >= self._life
        for weight, speed, new in zip(
            weights, speeds, self._build.fresh(self._task.outputs, self._generator), strict=True
        ):
            weight.copy_(torch.where(is_old, new, weight))
            speed.mul_(~is_old)
        self._ages[0].mul_(~is_old).add_(1)
        some = torch.rand(len(images), generator=self._generator, device=images.device).argsort()[:POOL_BATCH]
        self._build.train(weights, speeds, images[some], values[some], self._task, POOL_RATE)
        return weights


def draw_images(problem: Problem, points: Tensor, targets: Tensor, tick: Tick) -> Fitted:
    """Moves the points, which are amplitudes of cosines. Their labels stay as they are."""
    task, generator, decoder = problem.task, problem.generator, cast(FromCosines, problem.codec.decoder)
    assert problem.domain is not None
    low, high, draw = float(problem.domain.low[0]), float(problem.domain.high[0]), decoder.smaller()
    real = shrunk(problem.rows, decoder.shape, decoder.size)
    mean, deviation = channel_levels(head(real), decoder.size)

    whole = min(BATCH, len(real))
    steps = min(STEPS * max(1.0, SMALL_SET / problem.m) ** SMALL_POWER, EPOCHS * len(real) / whole)
    batch, steps = round(whole * min(1.0, STEPS / steps)), problem.scaled(steps, EFFORT_POWER)
    usual, plain = Build(decoder.size, WIDTHS), Build(decoder.size, PLAIN_WIDTHS, normalised=False)
    pool = Pool(usual, task, round(LIFE * min(problem.m, EPISODE_IMAGES)), generator)
    episodes, values = Episodes(problem, targets, batch, EPISODE_IMAGES), task.values(targets)

    def loss(done: Tensor) -> Tensor:
        some, rows, columns = episodes.draw()
        free = draw(points[some])
        valid = free.clamp(low, high)
        ours, theirs = (valid - mean) / deviation, (real[rows] - mean) / deviation
        taught, truth = values[some][:, columns], task.values(problem.targets[rows])[:, columns]

        def error(build: Build, weights: list[Tensor]) -> Tensor:
            answers = _ridge_answers(build.features(weights, ours), taught, build.features(weights, theirs))
            return task.error(answers, truth, answers.new_full((), SHARPNESS))

        errors = error(usual, pool.next(ours, values[some])) + PLAIN_SHARE * error(plain, plain.fresh(1, generator))
        return errors + OVERFLOW * ((free - valid) / deviation).square().mean()

    deviations = head(problem.latents).std(0, correction=0)
    units = deviations**SMOOTHNESS
    rates = REACH / steps**0.5 * units * deviations.norm() / units.norm().clamp(min=1e-12)
    curve = adam([(points, rates)], loss, steps, tick, replay=problem.replay)
    return Fitted(EncodedRows(run(decoder, points), points, targets), None, {"points": curve})


def _ridge_answers(features: Tensor, values: Tensor, asked: Tensor) -> Tensor:
    """Of ridge regression with an intercept, from `features` (m, f) to `values` (m, c), at `asked` (b, f)."""
    centre, level = features.mean(0), values.mean(0)
    centred = features - centre
    gram = centred @ centred.T
    energy = gram.diagonal().mean() + 1e-12
    return (asked - centre) @ (centred.T @ ridge(gram / energy, values - level, PENALTY) / energy) + level
