"""Encode: fit or reuse an encoder, and take the rows into its latent space."""

from copy import deepcopy

import numpy as np

from decoct.data.arrays import dense
from decoct.data.fitting import fit_coder
from decoct.encoders.choice import choose_codec
from decoct.encoders.interface import Codec, EncodedRows, Training
from decoct.encoders.layers import run
from decoct.errors import InputError
from decoct.job.budget import spend
from decoct.job.checks import check_width
from decoct.job.record import Job
from decoct.job.rounding import FULL, finished
from decoct.job.uses import makes_rows, uses_columns
from decoct.learners import LEARNERS
from decoct.learners.convnet import convnet_learner
from decoct.learners.learner import Learner, Setting
from decoct.learners.own import Form, own_learner
from decoct.methods.contract import Problem
from decoct.methods.rows.maker import RowMaker
from decoct.numerics.strata import first_of_each
from decoct.progress import Tick, part


def encode(job: Job, tick: Tick) -> None:
    (rows, targets), options, preparation = job.working_numbers, job.options, job.vectoriser.preparation
    embedded, shape = job.vectoriser.embedder is not None, job.vectoriser.image_shape
    # Embeddings are plain vectors, and a budget would go on an autoencoder's weights.
    if (embedded or options.budget) and options.encoder == "auto":
        options = options.model_copy(update={"encoder": "linear"})
    training = Training(rows, targets, job.task, shape, options.effort, job.generator, part(tick, 0, 0.9), job.judging)
    if job.earlier is None:
        check_width(options, rows.shape[1])
        codec = choose_codec(training, options, int(job.counts.sum()), has_columns=not embedded and shape is None)
    else:
        old = deepcopy(job.earlier.codec)
        codec = Codec(old.encoder.to(job.device), old.decoder.to(job.device), old.name, old.balanced)
    if options.budget is None:
        codec, job.precision = finished(job, codec, FULL), FULL
    else:
        codec, job.precision, job.counts = spend(job, codec, training, options.budget)
    job.notes += codec.notes
    if shape is not None and job.task.outputs and options.learner == "any" and not options.traits.keeps_distribution:
        job.notes.append(
            "These points are for use with the encoder. For images that train a convolutional network from scratch, "
            "give learner='convnet'."
        )

    latents, domain = run(codec.encoder, rows, part(tick, 0.9, 1)), None if embedded else preparation.domain
    job.uses_decoded = uses_columns(job, codec)
    data, maker, earlier = EncodedRows(rows, latents, targets), None, job.working >= job.own_source.rows
    if makes_rows(job, codec):
        raw, labels = dense(job.source.whole_rows(job.working)), job.source.labels
        labels = None if labels is None else labels[job.working]
        made = earlier & bool(job.previous and job.previous.options["output"] != "rows")
        maker = RowMaker(preparation, fit_coder(preparation, raw), job.task, raw, labels, data, job.originals, made)
    learners = LEARNERS if job.estimator is None else {job.options.learner: _own_learner(job, data, maker), **LEARNERS}
    if options.learner == "convnet" and shape is not None:
        job.uses_decoded, learners = True, {"convnet": convnet_learner(shape)}
    wanted = job.task, job.counts.tolist(), codec, domain, options, job.generator, job.metric, job.judging
    job.problem = Problem(rows, latents, targets, *wanted, learners, maker, job.kernel, job.originals, earlier)
    rows, targets = job.unseen_numbers
    job.unseen = EncodedRows(rows, run(codec.encoder, rows) if len(rows) else latents[:0], targets)


def _own_learner(job: Job, data: EncodedRows, maker: RowMaker | None) -> Learner:
    """The estimator sees what its user would give it: the download's own columns, or else the latent points."""
    preparation, name = job.vectoriser.preparation, job.options.learner
    if preparation.image_shape is not None or job.vectoriser.embedder is not None:
        raise InputError(f"learner={name} needs a table or an array. For images or text, give a learner's name.")
    if job.metric == "log_loss" and not hasattr(job.estimator, "predict_proba"):
        raise InputError(f"learner={name} gives no probabilities for metric='log_loss'. Change one.")
    forms: list[Form] = [np.asarray] if maker is None else [preparation.restore, *[np.asarray] * preparation.is_table]
    some = first_of_each(job.strata[job.working], job.counts)
    x, targets = (each.cpu().numpy()[some] for each in (data.latents if maker is None else data.rows, data.targets))
    learner, form = own_learner(
        job.estimator, forms, Setting(job.task, len(x), job.options.seed, job.device), x, targets
    )
    if form is not forms[0]:
        job.notes.append(f"{name} does not take the table as it is, so it was given standardised and one-hot columns.")
    return learner
