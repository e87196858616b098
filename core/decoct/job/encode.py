"""Encode: fit or reuse an encoder, and take the rows into its latent space."""

from copy import deepcopy

from decoct.encoders.choice import choose_codec
from decoct.encoders.interface import Codec, EncodedRows, Training
from decoct.encoders.layers import run
from decoct.job.checks import check_width
from decoct.job.record import Job
from decoct.methods import METHODS
from decoct.methods.contract import Problem
from decoct.progress import Tick, part


def encode(job: Job, tick: Tick) -> None:
    (rows, targets), options, preparation = job.working_numbers, job.options, job.vectoriser.preparation
    embedded = job.vectoriser.embedder is not None
    shape = None if embedded else preparation.image_shape
    has_columns = not embedded and shape is None
    if job.earlier is None:
        check_width(options, rows.shape[1])
        if embedded and options.encoder == "auto":  # embeddings are plain vectors, and get a linear map
            options = options.model_copy(update={"encoder": "pretrained"})
        training = Training(
            rows, targets, job.task, shape, options.effort, job.generator, part(tick, 0, 0.9), job.judging
        )
        codec = choose_codec(training, options, int(job.counts.sum()), has_columns)
    else:
        old = deepcopy(job.earlier.codec)
        codec = Codec(old.encoder.to(job.device), old.decoder.to(job.device), old.name, old.balanced)
    codec = METHODS[options.method].adapt(codec, rows)
    for network in (codec.encoder, codec.decoder):
        network.eval().requires_grad_(False)
    job.notes += codec.notes

    latents, domain = run(codec.encoder, rows, part(tick, 0.9, 1)), None if embedded else preparation.domain
    wanted = job.task, job.counts.tolist(), codec, domain, has_columns, options, job.generator, job.kernel
    job.problem, (rows, targets) = Problem(rows, latents, targets, *wanted), job.unseen_numbers
    job.unseen = EncodedRows(rows, run(codec.encoder, rows) if len(rows) else latents[:0], targets)
