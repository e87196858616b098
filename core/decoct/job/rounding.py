"""Rounds what a job ships, so that the result in hand is the one that compact.zip holds."""

from dataclasses import replace

from decoct.encoders.interface import Codec, Network
from decoct.encoders.layers import Affine, Rescale, run
from decoct.encoders.lean import shift_outputs, smooth_decoder, smooth_encoder, with_rounded_weights
from decoct.job.record import Job, Precision
from decoct.job.uses import gives_exact_rows
from decoct.methods import METHODS
from decoct.methods.contract import Distilled
from decoct.numerics.distances import WIDTH_ROWS
from decoct.numerics.rounding import rounded

FULL = Precision(encoder=16, decoder=16, points=256)  # which moves no score
WORTH_ROUNDING = 8_192  # numbers, where no budget asks for it
SOFT_LABEL_STEPS = 4  # times the points' own


def finished(job: Job, codec: Codec, precision: Precision) -> Codec:
    """Suited to the method, with its encoder rounded. That comes before the fit, so the points allow for it."""
    rows = job.working_numbers[0]
    suited = METHODS[job.options.method].adapt(codec, rows)
    for network in (suited.encoder, suited.decoder):
        network.eval().requires_grad_(False)
    is_reused = job.earlier is not None and suited is codec  # and gives the same latents as before
    if is_reused or _stays_exact(suited.encoder, precision):
        return suited
    encoder, some = suited.encoder, rows[:WIDTH_ROWS]
    if isinstance(encoder, Affine) and precision.cosines and (shape := job.vectoriser.image_shape):
        encoder = smooth_encoder(encoder, shape, precision.cosines * len(encoder.bias))
    encoder = with_rounded_weights(encoder, precision.encoder)
    # What the rounding does to the mean row would be an error in every row.
    shift_outputs(encoder, (run(suited.encoder, some) - run(encoder, some)).mean(0))
    return replace(suited, encoder=encoder)


def with_rounded_decoder(job: Job, codec: Codec, precision: Precision) -> Codec:
    if _stays_exact(decoder := codec.decoder, precision):
        return codec
    if isinstance(decoder, Affine) and precision.cosines and (shape := job.vectoriser.image_shape):
        decoder = smooth_decoder(decoder, shape, precision.cosines * len(decoder.weight))
    return replace(codec, decoder=with_rounded_weights(decoder, precision.decoder))


def rounded_set(job: Job, distilled: Distilled, precision: Precision) -> Distilled:
    codec, points, soft = with_rounded_decoder(job, distilled.codec, precision), distilled.points, distilled.soft_labels
    is_tight, exact = precision.points < FULL.points, gives_exact_rows(job, codec)
    is_worth_it = points.latents.numel() >= WORTH_ROUNDING and not exact and not isinstance(codec.encoder, Rescale)
    # Exact rows give their points, which are then not stored, unless that takes a pretrained model.
    if (is_tight and (job.vectoriser.embedder or not exact)) or is_worth_it:
        latents = rounded(points.latents, precision.points)
        if is_tight and soft is not None and distilled.predictor is not None:
            soft = distilled.predictor.given(points.latents, soft)(latents).float()  # where the points now lie
        points = replace(points, latents=latents)
    if not exact:
        points = replace(points, rows=run(codec.decoder, points.latents))
    if is_tight and soft is not None:
        soft = rounded(soft, SOFT_LABEL_STEPS * precision.points)
    return replace(distilled, codec=codec, points=points, soft_labels=soft)


def _stays_exact(network: Network, precision: Precision) -> bool:
    """Unasked, only a large linear map is rounded. Its errors average out, where a deep network's may grow."""
    is_large_and_linear = isinstance(network, Affine) and network.weight.numel() >= WORTH_ROUNDING
    return precision.decoder >= FULL.decoder and not is_large_and_linear
