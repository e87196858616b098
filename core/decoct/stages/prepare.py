"""Prepare: fit the map from raw rows to numbers, and load the rows that the job works on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from decoct.data import Source, fit_preparation, open_source
from decoct.errors import InputError
from decoct.features import Features, choose_embedder
from decoct.memory import HELD_OUT_ROWS, working_rows
from decoct.progress import Tick, part
from decoct.sampling import sample_rows
from decoct.stages.read import Dataset


@dataclass(frozen=True)
class Rows:
    """Some of a source's rows as numbers, in random order."""

    index: np.ndarray  # (n,) where they stand in the source
    numbers: Tensor  # (n, d)
    targets: Tensor | None


@dataclass(frozen=True)
class Prepared:
    dataset: Dataset
    features: Features
    training: Rows  # what the encoder and the points are fitted to
    held_out: Rows | None  # of the test set, where there is one


def prepare(dataset: Dataset, tick: Tick) -> Prepared:
    request, source, split = dataset.request, dataset.source, dataset.split
    options, rng = request.options, np.random.default_rng(request.options.seed)
    if request.earlier is None:
        preparation = fit_preparation(source, np.sort(split.training), options, rng)
        features = Features(preparation, choose_embedder(preparation, options, request.device), request.device)
    else:
        features = request.earlier.features.on(request.device)
    dataset.notes.extend(features.preparation.notes)

    def load(origin: Source, index: np.ndarray, step: Tick) -> Rows:
        targets = None
        if dataset.targets is not None and origin.labels is not None:
            targets = torch.from_numpy(dataset.targets.to_numbers(origin.labels[index])).to(request.device)
        return Rows(index, features.read(origin, index, step), targets)

    # The test set comes first, so that a fault in it is found before any long work.
    unseen = source if request.test is None else _open_test(dataset, features)
    index = (split.held_out if unseen is source else rng.permutation(unseen.rows))[:HELD_OUT_ROWS]
    held_out = load(unseen, index, part(tick, 0, 0.1)) if len(index) else None

    most = working_rows(options, features.preparation.width, int(dataset.counts.sum()))
    index = sample_rows(split.training, dataset.classes, dataset.counts, most, rng)
    if len(index) < len(split.training):
        dataset.notes.append(
            f"The points were fitted to a random {len(index):,} of the {len(split.training):,} training rows. "
            "Ranges, weights and indices come from every row."
        )
    return Prepared(dataset, features, load(source, index, part(tick, 0.1, 1)), held_out)


def _open_test(dataset: Dataset, features: Features) -> Source:
    request = dataset.request
    x, y = request.test if isinstance(request.test, tuple) and len(request.test) == 2 else (request.test, None)
    source = open_source(x, y, request.options, request.limits, like=features.preparation)
    if dataset.targets is not None and source.labels is None:
        raise InputError("The data has labels, and the test set has none. Give test=(x, y), or a labelled file.")
    return source
