"""The supervised encoder: a network trained on the labels, whose scores lead the latent space.

The other latent columns are the principal axes of what the scores leave unexplained. They get a small share of the
variance, so learners are led by the scores, while an affine decoder can still show what a point looks like.
"""

import math
from dataclasses import dataclass, replace
from functools import reduce
from statistics import fmean

import torch
from torch.nn.functional import pad

from decoct.encoders.convolutional import ConvolutionalBackbone, working_shape
from decoct.encoders.interface import Codec, Network, Training
from decoct.encoders.layers import Affine, Chain, Sum, run
from decoct.encoders.pca import principal_axes
from decoct.encoders.supervised_layers import Backbone, DenseBackbone
from decoct.encoders.supervised_training import Schedule, train
from decoct.numerics.devices import has_bfloat16
from decoct.numerics.distances import HEAD_ROWS, spread
from decoct.progress import part


@dataclass(frozen=True)
class Recipe:
    """A network's widths and how long it trains. Small data gets more passes, up to the fewest steps."""

    widths: list[list[int]]
    passes: float
    fewest_steps: int
    members: int = 1  # networks trained apart, whose scores are added
    batch_pixels: int = 2**17  # more no longer fit a CPU's cache


# Tuned on 10,000 of Fashion-MNIST's training rows, for the best accuracy in the time. The first width is the stem's.
IMAGE_RECIPES = {
    "low": Recipe([[16], [16], [32, 32], [64, 64]], 1, 60),
    "normal": Recipe([[16], [32], [64, 64], [128, 128]], 3.3, 150),
    "high": Recipe([[16], [32, 32], [96, 96], [192, 192]], 13, 400, members=2),
}
# Without bfloat16 a CPU takes more than twice as long over those. Chosen on grey CIFAR-10, for about the same time.
FLOAT32_RECIPES = IMAGE_RECIPES | {
    "normal": Recipe([[16], [16], [48, 48], [96, 96]], 2.7, 150, batch_pixels=3 * 2**15),
    "high": replace(IMAGE_RECIPES["high"], passes=10, members=1, batch_pixels=3 * 2**15),
}
DENSE_RECIPES = {
    "low": Recipe([[128, 128]], 4, 100),
    "normal": Recipe([[256, 256]], 12, 300),
    "high": Recipe([[512, 512]], 24, 600, members=2),
}
LARGEST_BATCH, SMALLEST_BATCH = 256, 32
COLOUR_PASSES = 1.75  # times the recipe's: colour images are still far from learnt when grey ones are
MOST_PASSES = 60
PLAIN_PASSES, FULL_STRENGTH_PASSES = 4, 24  # augmentation only slows a run that is too short to overfit
DETAIL_SHARE = 0.2  # of the latent variance; the wide network did no better with less
DEFAULT_WIDTHS = (32, 256)  # of the latent space: twice the number of scores, within these


def fit_supervised(training: Training, p: int | None) -> Codec:
    """A codec of latent width p, at most the rows' width. Without p, the labels decide."""
    rows, outputs = training.rows, training.task.outputs
    p = p or min(rows.shape[1], max(DEFAULT_WIDTHS[0], min(2 * outputs, DEFAULT_WIDTHS[1])))
    for_images = FLOAT32_RECIPES if rows.device.type == "cpu" and not has_bfloat16(rows.device) else IMAGE_RECIPES
    recipe = (for_images if training.image_shape else DENSE_RECIPES)[training.effort]
    schedule = _schedule(training, recipe)
    # Where p is too narrow for a score per class, each network arranges the classes in a way of its own.
    members = recipe.members if p >= outputs else 1
    scorers: list[Network] = []
    curves = []
    for member in range(members):
        tick = part(part(training.tick, 0, 0.97), member / members, (member + 1) / members)
        backbone = _backbone(training, recipe)
        head, losses = train(backbone, replace(training, tick=tick), min(p, outputs), schedule)
        scorers.append(Chain(backbone, Affine.of(head, head.new_zeros(head.shape[1]))))
        curves.append(losses)
    codec = _codec(reduce(Sum, scorers), replace(training, tick=part(training.tick, 0.97, 1)), p)
    kind = "convolutional network" if training.image_shape else "multilayer perceptron"
    note = f"The encoder is a {kind}, trained on {len(rows):,} labelled rows for {members * schedule.steps:,} steps."
    return replace(codec, losses={"encoder": [fmean(each) for each in zip(*curves, strict=True)]}, notes=[note])


@torch.no_grad()
def _backbone(training: Training, recipe: Recipe) -> Backbone:
    """A new network for these rows."""
    backbone: Backbone
    with torch.device(training.rows.device):
        if training.image_shape is None:
            backbone = DenseBackbone([training.rows.shape[1], *recipe.widths[0]])
        else:
            (stem,), *stages = recipe.widths
            backbone = ConvolutionalBackbone.staged(training.image_shape, stem, stages)
    backbone.start(training.rows, training.generator)
    return backbone


def _schedule(training: Training, recipe: Recipe) -> Schedule:
    n, passes = len(training.rows), recipe.passes
    batch = max(min(LARGEST_BATCH, n // 16), min(SMALLEST_BATCH, max(n, 2)))
    if training.image_shape is not None:
        fitting = recipe.batch_pixels // math.prod(working_shape(*training.image_shape[:2]))
        batch = min(batch, fitting // SMALLEST_BATCH * SMALLEST_BATCH)
        passes *= COLOUR_PASSES if training.image_shape[2] >= 3 else 1
    passes = min(max(passes, recipe.fewest_steps * batch / n), MOST_PASSES)
    strength = min(max(passes - PLAIN_PASSES, 0) / (FULL_STRENGTH_PASSES - PLAIN_PASSES), 1.0)
    return Schedule(math.ceil(passes * max(n / batch, 1)), batch, strength)


@torch.no_grad()
def _codec(scorer: Network, training: Training, p: int) -> Codec:
    """Joins the k scores and p - k axes of detail into one latent space, and gives it an affine decoder."""
    rows = training.rows[: max(HEAD_ROWS, 2 * p)]
    scores = run(scorer, rows, training.tick)
    k = scores.shape[1]
    score_mean, score_spread, row_mean = scores.mean(0), spread(scores), rows.mean(0)
    scores = (scores - score_mean) / score_spread

    ridge = 1e-3 * len(rows) * torch.eye(k, device=rows.device)
    explained = torch.linalg.solve(scores.T @ scores + ridge, scores.T @ (rows - row_mean))  # (k, d)
    rest = rows - row_mean - scores @ explained
    unexplained = replace(training, rows=rest, tick=part(training.tick, 1, 1))
    axes = principal_axes(unexplained, p - k).directions if p > k else rest[:0].T  # (d, p - k)
    detail = rest @ axes

    # The detail is weighed against the scores, and the whole is scaled to a mean variance of 1.
    weight = (DETAIL_SHARE / (1 - DETAIL_SHARE) * k / max(p - k, 1)) ** 0.5 / spread(detail)
    scale = spread(torch.cat([scores, weight * detail], 1))
    from_rows = pad(weight * axes, (k, 0)) / scale  # (d, p)
    from_scores = (torch.eye(k, p, device=rows.device) / scale - explained @ from_rows) / score_spread  # (k, p)
    encoder = Sum(
        Chain(scorer, Affine.of(from_scores, -score_mean @ from_scores)),
        Affine.of(from_rows, -row_mean @ from_rows),
    )
    return Codec(encoder, Affine.of(scale * torch.cat([explained, axes.T / weight]), row_mean).eval(), "supervised")
