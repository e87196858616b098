"""The supervised encoder: a network trained on the labels, whose scores lead the latent space.

The other latent columns are the principal axes of what the scores leave unexplained. They get a small share of the
variance, so learners are led by the scores, while an affine decoder can still show what a point looks like.
"""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from decoct.encoders.convolutional import ConvolutionalFeatures
from decoct.encoders.interface import Codec, Training
from decoct.encoders.layers import Affine, Chain, Sum, spread
from decoct.encoders.linear import principal_axes
from decoct.encoders.supervised_layers import DenseFeatures, Features
from decoct.encoders.supervised_training import Schedule, train
from decoct.errors import InputError
from decoct.progress import part


@dataclass(frozen=True)
class Recipe:
    """A network's widths and how long it trains. Small data gets more passes, up to the fewest steps."""

    widths: list[list[int]]
    passes: float
    fewest_steps: int


# Tuned on 10,000 of Fashion-MNIST's training rows, for the best accuracy in the time. The first width is the stem's.
IMAGE_RECIPES = {
    "low": Recipe([[16], [16], [32, 32], [64, 64]], 1, 60),
    "normal": Recipe([[16], [32], [64, 64], [128, 128]], 4, 150),
    "high": Recipe([[16], [48, 48], [96, 96], [192, 192]], 20, 600),
}
DENSE_RECIPES = {
    "low": Recipe([[128, 128]], 4, 100),
    "normal": Recipe([[256, 256]], 12, 300),
    "high": Recipe([[512, 512]], 40, 1_000),
}
IMAGE_RATE, DENSE_RATE = 0.2, 0.1
BATCH, SMALLEST_BATCH = 256, 32
BATCH_PIXELS = 2**17  # more no longer fits the CPU's cache
MOST_PASSES = 60
PLAIN_PASSES, FULL_STRENGTH_PASSES = 4, 40  # augmentation only slows a run that is too short to overfit
DETAIL_SHARE = 0.2  # of the latent variance; the wide network did no better with less
SAMPLE_ROWS = 4_096  # fix the latent space's scale and the decoder
DEFAULT_WIDTHS = (32, 256)  # of the latent space: twice the number of scores, within these


def fit_supervised(training: Training, p: int | None) -> Codec:
    """A codec of latent width p, at most the rows' width. Without p, the labels decide."""
    rows, targets = training.rows, training.targets
    if targets is None:
        raise InputError("encoder='supervised' needs labels. Give them, or use encoder='autoencoder'.")
    outputs = targets.shape[1] if targets.is_floating_point() else int(targets.max()) + 1
    p = p or min(rows.shape[1], max(DEFAULT_WIDTHS[0], min(2 * outputs, DEFAULT_WIDTHS[1])))
    with torch.device(rows.device):
        features, schedule = _plan(training)
    with torch.no_grad():
        features.start(rows, training.generator)
    learning = replace(training, tick=part(training.tick, 0, 0.97))
    head, losses = train(features, learning, targets, outputs, min(p, outputs), schedule)
    codec = _codec(features, head, replace(training, tick=part(training.tick, 0.97, 1)), p, schedule.batch)
    kind = "A convolutional network" if training.image_shape else "A multilayer perceptron"
    note = f"{kind} was trained on the labels of {len(rows):,} rows, for {schedule.steps:,} steps, as the encoder."
    return replace(codec, losses={"encoder": losses}, notes=[note])


def _plan(training: Training) -> tuple[Features, Schedule]:
    """The network for these rows, and how to train it."""
    n, d = training.rows.shape
    batch = max(min(BATCH, n // 16), min(SMALLEST_BATCH, max(n, 2)))
    features: Features
    if training.image_shape is None:
        recipe, rate = DENSE_RECIPES[training.effort], DENSE_RATE
        features = DenseFeatures([d, *recipe.widths[0]])
    else:
        recipe, rate = IMAGE_RECIPES[training.effort], IMAGE_RATE
        (stem,), *stages = recipe.widths
        features = ConvolutionalFeatures(list(training.image_shape), stem, stages, both_ways=training.effort == "high")
        batch = min(batch, BATCH_PIXELS // math.prod(features.size) // SMALLEST_BATCH * SMALLEST_BATCH)
    passes = min(max(recipe.passes, recipe.fewest_steps * batch / n), MOST_PASSES)
    strength = min(max(passes - PLAIN_PASSES, 0) / (FULL_STRENGTH_PASSES - PLAIN_PASSES), 1.0)
    return features, Schedule(math.ceil(passes * max(n / batch, 1)), batch, rate * (batch / BATCH) ** 0.5, strength)


@torch.no_grad()
def _codec(features: Features, head: Tensor, training: Training, p: int, batch: int) -> Codec:
    """Joins the k scores and p - k axes of detail into one latent space, and gives it an affine decoder."""
    rows, k = training.rows[: max(SAMPLE_ROWS, 2 * p)], head.shape[1]
    blocks: list[Tensor] = []
    for block in rows.split(batch):
        training.tick(len(blocks) * batch / len(rows))
        blocks.append(features(block) @ head)
    scores = torch.cat(blocks)
    score_mean, score_spread, row_mean = scores.mean(0), spread(scores), rows.mean(0)
    scores = (scores - score_mean) / score_spread

    ridge = 1e-3 * len(rows) * torch.eye(k, device=rows.device)
    explained = torch.linalg.solve(scores.T @ scores + ridge, scores.T @ (rows - row_mean))  # (k, d)
    rest = rows - row_mean - scores @ explained
    axes = principal_axes(replace(training, rows=rest), p - k).directions if p > k else rest[:0].T  # (d, p - k)
    detail = rest @ axes

    # The detail is weighed against the scores, and the whole is scaled to a mean variance of 1.
    weight = (DETAIL_SHARE / (1 - DETAIL_SHARE) * k / max(p - k, 1)) ** 0.5 / spread(detail)
    scale = spread(torch.cat([scores, weight * detail], 1))
    from_rows = pad(weight * axes, (k, 0)) / scale  # (d, p)
    from_scores = (torch.eye(k, p, device=rows.device) / scale - explained @ from_rows) / score_spread  # (k, p)
    encoder = Sum.of(
        Chain.of(features, Affine.of(head @ from_scores, -score_mean @ from_scores)),
        Affine.of(from_rows, -row_mean @ from_rows),
    )
    return Codec(encoder, Affine.of(scale * torch.cat([explained, axes.T / weight]), row_mean).eval())
