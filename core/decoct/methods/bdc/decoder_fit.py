"""BDC's last step: with the points fixed, fit the decoder so that the decoded points match the data.

Reconstruction loses variance, so even perfect latent points decode no nearer to the data than the RMMD.
"""

from dataclasses import replace

import torch
from torch import Tensor

from decoct.data.preparation import Domain
from decoct.encoders.interface import Codec
from decoct.encoders.layers import Affine, corrected, run
from decoct.methods.contract import Problem
from decoct.numerics.descent import adam
from decoct.numerics.distances import median_distance, spread
from decoct.numerics.kernels.mmd import mmd, mmd_loss
from decoct.numerics.kernels.radial import Gaussian
from decoct.numerics.kernels.sums import uniform
from decoct.progress import Tick

DECODER_STEPS = 40
DECODER_BATCH, DECODER_POINTS = 512, 1_024  # in a step. Twice as many rows lower the DMMD by under 0.001.
BATCH_NUMBERS, SMALLEST_BATCH = 2**24, 64  # very wide rows take longer to copy than more of them are worth
DECODER_WIDTHS = (1.3, 0.45)  # times the median distance; one width alone gets gamed
DECODER_RATE = 0.2  # times the rows' spread, per step and for the whole correction
DECODER_MOMENTUM = 0.7  # the usual 0.9 still overshoots at the end of so few steps
NOISE_FLOOR = 0.004  # an RMMD below this is less than the batches' own error, and a fit would only add noise


def fit_decoder(problem: Problem, domain: Domain, points: Tensor, tick: Tick) -> Codec:
    """The codec with an affine correction after its decoder, fitted on DMMD through the clip to the valid range."""
    rows, codec, device = problem.rows, problem.codec, points.device
    median, low, high = median_distance(rows), rows.new_tensor(domain.low), rows.new_tensor(domain.high)
    size = min(DECODER_BATCH, max(SMALLEST_BATCH, BATCH_NUMBERS // rows.shape[1]))
    rebuilt = run(codec.decoder, problem.latents[:size]).clamp(low, high)
    if mmd(Gaussian([median]), rows[:size], rebuilt) < NOISE_FLOOR:
        return codec
    kernel = Gaussian([median * each for each in DECODER_WIDTHS], coarse=True)
    centre, plain = rows.mean(0), run(codec.decoder, points)
    scales = points.std(0, correction=0).clamp(min=1e-3) * points.shape[1] ** 0.5
    inputs, steps = points / scales, problem.scaled(DECODER_STEPS)
    weight, bias = points.new_zeros(points.shape[1], rows.shape[1]), torch.zeros_like(centre)
    first = torch.arange(min(size, len(rows)), device=device)

    def loss(done: Tensor) -> Tensor:
        batch = rows[(first + (done * steps).round().long() * size) % len(rows)]
        some = torch.randperm(len(points), generator=problem.generator, device=device)[:DECODER_POINTS]
        decoded = torch.addmm(plain[some] + bias, inputs[some], weight).clamp(low, high)
        # Giving each batch the data's own mean removes most of its sampling noise.
        return mmd_loss(kernel, decoded - centre, batch.sub_(batch.mean(0)), uniform(batch))

    rate = DECODER_RATE * float(spread(rows[first]))
    curve = adam(
        [(weight, rate), (bias, rate / 2)], loss, steps, tick, momentum=DECODER_MOMENTUM, replay=problem.replay
    )
    decoder = corrected(codec.decoder, Affine.of(weight / scales[:, None], bias))
    return replace(codec, decoder=decoder, losses={**codec.losses, "decoder": curve})
