"""Compress: fit the points, decode them into the input's own form, and learn to predict from them."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from decoct.data import Raw, real_rows
from decoct.encoders.layers import run
from decoct.evaluation.mmds import Side
from decoct.kernels.distances import nearest
from decoct.kernels.ntk import scaled_ntk
from decoct.methods.bdc import bdc
from decoct.methods.decoder_fit import fit_decoder
from decoct.methods.exchange import nearest_rows
from decoct.methods.ld import ld
from decoct.methods.posterior import MOST_LOGITS, SparsePosterior, as_values
from decoct.methods.predictor import TUNING_ROWS, Predictor, hard_label_predictor
from decoct.methods.problem import Points, Problem
from decoct.methods.validity import snap_for
from decoct.progress import Tick, part
from decoct.stages.encode import Encoded
from decoct.stages.prepare import Prepared


@dataclass(frozen=True)
class Decoded:
    side: Side  # the points as numbers; its rows are exactly `raw`, prepared
    raw: Raw
    labels: np.ndarray | None
    real: np.ndarray | None  # the source's rows that `raw` holds, where it holds real ones


@dataclass(frozen=True)
class Knowledge:
    """What a labelled set predicts from."""

    predictor: Predictor | None = None
    soft_labels: Tensor | None = None  # LD only
    elbo: float | None = None


@dataclass(frozen=True)
class Compressed:
    encoded: Encoded
    problem: Problem  # with the decoder that is shipped
    decoded: Decoded
    knowledge: Knowledge
    losses: dict[str, list[float]]


def compress(encoded: Encoded, tick: Tick) -> Compressed:
    features, problem = encoded.prepared.features, _problem(encoded)
    if problem.options.method == "ld":
        points = ld(problem, part(tick, 0, 0.9))
    else:
        points = bdc(problem, part(tick, 0, 0.7))
        if points.rows is None and features.embedder is None:
            codec = fit_decoder(problem, points.latents, *features.bounds(), part(tick, 0.7, 0.9))
            problem = replace(problem, codec=codec)
    decoded = _decode(points, problem, encoded.prepared)
    knowledge = _learn(decoded.side, problem, part(tick, 0.9, 1))
    return Compressed(encoded, problem, decoded, knowledge, {**problem.codec.losses, **points.losses})


def _problem(encoded: Encoded) -> Problem:
    dataset, features, training = encoded.prepared.dataset, encoded.prepared.features, encoded.prepared.training
    return Problem(
        rows=training.numbers,
        latents=encoded.latents,
        targets=training.targets,
        counts=dataset.counts.tolist(),
        codec=encoded.choice.codec,
        snap=None if features.embedder else snap_for(features.preparation.domain, encoded.latents),
        options=dataset.request.options,
        generator=dataset.request.generator,
        is_table=features.preparation.is_table and features.embedder is None,
        kernel=dataset.request.kernel,
    )


def _decode(points: Points, problem: Problem, prepared: Prepared) -> Decoded:
    source, targets, features = prepared.dataset.source, prepared.dataset.targets, prepared.features
    chosen, latents, labels = points.chosen, points.latents, None
    if targets is not None and points.targets is not None:
        labels = targets.to_labels(points.targets.cpu().numpy())
    if chosen is None and features.embedder is not None:  # nothing decodes an embedding
        chosen = nearest_rows(problem, latents, points.targets)
    if chosen is not None:
        real = prepared.training.index[chosen.cpu().numpy()]
        if points.chosen is not None and source.labels is not None and labels is not None:
            labels = source.labels[real].astype(labels.dtype)  # exactly, not through float32
        return Decoded(Side(problem.rows[chosen], latents, points.targets), real_rows(source, real), labels, real)

    rows = run(problem.codec.decoder, latents) if points.rows is None else points.rows
    neighbours = None
    if features.preparation.is_table:
        neighbours = source.take(prepared.training.index[nearest(latents, problem.latents).cpu().numpy()])
    raw = features.preparation.restore(rows.cpu().numpy(), labels, neighbours)
    rows = features(raw)
    latents = latents if points.rows is None else run(problem.codec.encoder, rows)
    return Decoded(Side(rows, latents, points.targets), raw, labels, None)


def _learn(side: Side, problem: Problem, tick: Tick) -> Knowledge:
    """LD's posterior over the rows, or for BDC a GP on the points' own labels."""
    if side.targets is None or problem.targets is None:
        return Knowledge()
    kernel, classes = scaled_ntk(problem.latents), len(problem.counts)
    if problem.options.method == "bdc":
        values, truth = as_values(side.targets, classes), as_values(problem.targets[:TUNING_ROWS], classes)
        return Knowledge(hard_label_predictor(kernel, side.latents, values, problem.latents[:TUNING_ROWS], truth))
    posterior = SparsePosterior(problem, side.latents, part(tick, 0, 0.5))
    means, elbo = posterior.gaussian()
    if problem.classified and problem.options.objective == "transfer" and means.numel() <= MOST_LOGITS:
        means = posterior.softmax(part(tick, 0.5, 1))
    return Knowledge(Predictor(kernel.bias), means, elbo)
