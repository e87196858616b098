"""The autoencoder: PCA plus residual networks that start at zero, trained on reconstruction error and RMMD."""

from dataclasses import replace

import torch
from torch import Tensor

from decoct.encoders.branches import Branch, Downward, Perceptron, Upward, pyramid
from decoct.encoders.interface import Codec, Training
from decoct.encoders.layers import Chain, Sum, run, standardised
from decoct.encoders.pca import Axes
from decoct.numerics.descent import adam
from decoct.numerics.distances import head, median_distance, spread
from decoct.numerics.kernels.mmd import squared_mmd
from decoct.numerics.kernels.radial import Gaussian
from decoct.numerics.replay import replay_with

AUTOENCODER_STEPS = {"low": 300, "normal": 1_000, "high": 4_000}
IMAGE_STEP_COST = 3  # convolutions take this many times fewer steps
AUTOENCODER_EPOCHS = 60  # on little data, more only learn the rows by heart
AUTOENCODER_BATCH = 256
RMMD_ROWS = 96  # of each batch; the pairs' noise cancels, so few are enough
RMMD_WEIGHT = 3.0
AUTOENCODER_RATE = 0.01


def outer_width(p: int) -> int:
    """How many principal axes the MLPs work within."""
    return max(32, min(4 * p, p + 256))


def fit_autoencoder(training: Training, axes: Axes, p: int) -> Codec:
    """Convolutional for images. Otherwise MLPs within the first principal axes, which `axes` must hold."""
    device, steps = training.rows.device, AUTOENCODER_STEPS[training.effort]
    with torch.device(device):
        if training.image_shape is not None:
            outer, rows, linear, steps = None, training.rows, axes.codec(p), steps // IMAGE_STEP_COST
            levels = pyramid(*training.image_shape)
            branches: tuple[Branch, Branch] = Downward(levels, p), Upward(levels, p)
        else:
            k = min(outer_width(p), len(axes.variances))
            outer, hidden = axes.codec(k), min(max(64, 4 * p), 512)
            rows = run(outer.encoder, training.rows)
            linear = Axes(torch.zeros(k), torch.eye(k), rows.var(0, correction=0)).codec(p)
            branches = Perceptron(k, hidden, p), Perceptron(p, hidden, k)
    encoder = Sum(linear.encoder, branches[0].started(training.generator))
    decoder = Sum(linear.decoder, branches[1].started(training.generator))

    kernel, variance = Gaussian([median_distance(rows) * each for each in (1, 0.35)]), spread(head(rows)) ** 2
    batch = min(AUTOENCODER_BATCH if outer else AUTOENCODER_BATCH // 2, len(rows))

    def loss(_: Tensor) -> Tensor:
        some = rows[torch.randint(len(rows), (batch,), generator=training.generator, device=device)]
        rebuilt = decoder(encoder(some))
        error = (rebuilt - some).square().mean() / variance
        return error + RMMD_WEIGHT * squared_mmd(kernel, some[:RMMD_ROWS], rebuilt[:RMMD_ROWS])

    # A layer with many inputs moves its outputs further for the same step.
    groups = [
        (tensor, AUTOENCODER_RATE * min(1.0, 64 * len(bias) / weight.numel()))
        for branch in branches
        for weight, bias in zip(branch.weights, branch.biases, strict=True)
        for tensor in (weight, bias)
    ]
    steps = max(50, min(steps, AUTOENCODER_EPOCHS * len(rows) // batch))
    curve = adam(groups, loss, steps, training.tick, replay=replay_with(training.generator))
    codec = Codec(encoder, decoder, "autoencoder", losses={"encoder": curve})
    if outer is not None:
        codec = replace(codec, encoder=Chain(outer.encoder, encoder), decoder=Chain(decoder, outer.decoder))
    return standardised(codec, run(encoder, rows[:8192]))
