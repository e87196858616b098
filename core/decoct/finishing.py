"""From a method's points to what the user downloads: valid decoded rows, labels, and a predictor."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from decoct.data import Raw, real_rows
from decoct.dataset import Dataset, Rows
from decoct.encoders.layers import run
from decoct.evaluation.mmds import Side
from decoct.features import Features
from decoct.kernels.distances import nearest
from decoct.kernels.ntk import scaled_ntk
from decoct.methods.exchange import nearest_rows
from decoct.methods.posterior import MOST_LOGITS, SparsePosterior, as_values
from decoct.methods.predictor import TUNING_ROWS, Predictor, hard_label_predictor
from decoct.methods.problem import Points, Problem
from decoct.progress import Tick, part


@dataclass(frozen=True)
class Finished:
    side: Side  # the points as numbers; its rows are exactly `decoded`, prepared
    decoded: Raw
    labels: np.ndarray | None
    real: np.ndarray | None  # the source's rows that `decoded` holds, where it holds real ones


def finish(points: Points, problem: Problem, dataset: Dataset, training: Rows, features: Features) -> Finished:
    """Decodes the points into the input's own form."""
    source, chosen, latents = dataset.source, points.chosen, points.latents
    labels = None
    if dataset.targets is not None and points.targets is not None:
        labels = dataset.targets.to_labels(points.targets.cpu().numpy())
    if chosen is None and features.embedder is not None:  # nothing decodes an embedding
        chosen = nearest_rows(problem, latents, points.targets)
    if chosen is not None:
        real = training.index[chosen.cpu().numpy()]
        if points.chosen is not None and source.labels is not None and labels is not None:
            labels = source.labels[real].astype(labels.dtype)  # exactly, not through float32
        return Finished(Side(problem.rows[chosen], latents, points.targets), real_rows(source, real), labels, real)

    rows = run(problem.codec.decoder, latents) if points.rows is None else points.rows
    neighbours = None
    if features.preparation.is_table:
        neighbours = source.take(training.index[nearest(latents, problem.latents).cpu().numpy()])
    decoded = features.preparation.restore(rows.cpu().numpy(), labels, neighbours)
    side = Side(features(decoded), latents, points.targets)
    if points.rows is not None:
        side = replace(side, latents=run(problem.codec.encoder, side.rows))
    return Finished(side, decoded, labels, None)


@dataclass(frozen=True)
class Knowledge:
    """What a labelled set predicts from."""

    predictor: Predictor
    soft_labels: Tensor | None = None  # LD only
    elbo: float | None = None


def learn(side: Side, problem: Problem, tick: Tick) -> Knowledge | None:
    """LD's posterior over the rows, or for BDC a GP on the points' own labels."""
    if side.targets is None or problem.targets is None:
        return None
    kernel, classes = scaled_ntk(problem.latents), len(problem.counts)
    if problem.options.method == "bdc":
        values, truth = as_values(side.targets, classes), as_values(problem.targets[:TUNING_ROWS], classes)
        return Knowledge(hard_label_predictor(kernel, side.latents, values, problem.latents[:TUNING_ROWS], truth))
    posterior = SparsePosterior(problem, side.latents, part(tick, 0, 0.5))
    means, elbo = posterior.gaussian()
    if problem.classified and problem.options.objective == "transfer" and means.numel() <= MOST_LOGITS:
        means = posterior.softmax(part(tick, 0.5, 1))
    return Knowledge(Predictor(kernel.bias), means, elbo)
