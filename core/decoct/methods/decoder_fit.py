"""BDC's last step: with the points fixed, fit the decoder so that the decoded points match the data.

Reconstruction loses variance, so even perfect latent points decode no nearer to the data than the RMMD.
"""

from dataclasses import replace

import torch
from torch import Tensor

from decoct.descent import adam
from decoct.encoders.interface import Codec
from decoct.encoders.layers import Affine, corrected, run, spread
from decoct.kernels.distances import median_distance
from decoct.kernels.mmd import mmd, mmd_loss
from decoct.kernels.radial import Gaussian
from decoct.kernels.sums import uniform
from decoct.methods.problem import Problem
from decoct.progress import Tick

STEPS = {"low": 24, "normal": 40, "high": 256}
BATCH = 1_024
MOST_POINTS = 1_024  # of a larger set, each step takes a sample
WIDTHS = (1.3, 0.45)  # times the median distance; one width alone gets gamed
RATE = 0.2  # times the rows' spread, per step and for the whole correction
MOMENTUM = 0.7  # the usual 0.9 still overshoots at the end of so few steps
NOISE_FLOOR = 0.004  # an RMMD below this is less than the batches' own error, and a fit would only add noise


def fit_decoder(problem: Problem, points: Tensor, low: Tensor, high: Tensor, tick: Tick) -> Codec:
    """The codec with an affine correction after its decoder, fitted on DMMD through the clip to `low` and `high`."""
    rows, codec, device = problem.rows, problem.codec, points.device
    median = median_distance(rows)
    rebuilt = run(codec.decoder, problem.latents[:512]).clamp(low, high)
    if mmd(Gaussian([median]), rows[:512], rebuilt) < NOISE_FLOOR:
        return codec
    kernel = Gaussian([median * each for each in WIDTHS], coarse=True)
    centre, plain = rows.mean(0), run(codec.decoder, points)
    scales = points.std(0, correction=0).clamp(min=1e-3) * points.shape[1] ** 0.5
    inputs, steps = points / scales, STEPS[problem.options.effort]
    weight, bias = points.new_zeros(points.shape[1], rows.shape[1]), torch.zeros_like(centre)

    def loss(done: float) -> Tensor:
        batch = rows[(torch.arange(min(BATCH, len(rows)), device=device) + round(done * steps) * BATCH) % len(rows)]
        some = torch.randperm(len(points), generator=problem.generator, device=device)[:MOST_POINTS]
        decoded = torch.addmm(plain[some] + bias, inputs[some], weight).clamp(low, high)
        # Giving each batch the data's own mean removes most of its sampling noise.
        return mmd_loss(kernel, decoded - centre, batch.sub_(batch.mean(0)), uniform(batch))

    rate = RATE * float(spread(rows[:BATCH]))
    curve = adam([(weight, rate), (bias, rate / 2)], loss, steps, tick, momentum=MOMENTUM)
    decoder = corrected(codec.decoder, Affine.of(weight / scales[:, None], bias))
    return replace(codec, decoder=decoder, losses={**codec.losses, "decoder": curve})
