"""Measures a finished set against the data that it came from."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from decoct.data import real_rows
from decoct.dataset import Dataset, Rows
from decoct.encoders.layers import run
from decoct.evaluation.census import Census
from decoct.evaluation.estimate import Sample
from decoct.evaluation.mmds import MEASURED_ROWS, REBUILT_ROWS, Side, measure_chosen_kernel, measure_mmds
from decoct.evaluation.report import Preview
from decoct.features import Features
from decoct.finishing import Finished
from decoct.kernels.foreign import Foreign
from decoct.methods.bdc import choose_kernel
from decoct.methods.problem import Problem
from decoct.progress import Tick, part, silent
from decoct.result import Result

PREVIEW_ROWS = 2_000


@dataclass(frozen=True)
class Job:
    """What the stages before measuring have made."""

    dataset: Dataset
    features: Features
    training: Rows
    held_out: Rows | None
    has_test: bool  # whether `held_out` comes from a second data set
    problem: Problem
    finished: Finished

    def unseen(self) -> Side | None:
        held = self.held_out
        return held and Side(held.numbers, run(self.problem.codec.encoder, held.numbers), held.targets)


def take_census(job: Job, unseen: Side | None, tick: Tick) -> Census:
    """Rows that the job already holds are not read again."""
    census, unread = Census(job.finished.side.latents, job.problem.latents), np.ones(job.dataset.source.rows, bool)
    known = [(job.training.index, job.problem.latents)]
    if job.held_out is not None and unseen is not None and not job.has_test:
        known.append((job.held_out.index, unseen.latents))
    for index, latents in known:
        census.add(index, latents)
        unread[index] = False
    rest = np.flatnonzero(unread)
    for span, numbers in job.features.blocks(job.dataset.source, rest, tick):
        census.add(rest[span], run(job.problem.codec.encoder, numbers))
    return census


def measure_distributions(job: Job, unseen: Side | None, census: Census, tick: Tick) -> dict[str, Any]:
    """The MMDs from the whole data set, estimated on its held-out rows; or from the test set's distribution."""
    problem, points = job.problem, job.finished.side
    sides = [] if unseen is None else [unseen]
    if not job.has_test:  # a few hundred held-out rows would say nothing, so others make up the number
        sides.append(Side(problem.rows, problem.latents, problem.targets))
    data = Side.first(MEASURED_ROWS, sides)
    if job.has_test:
        sample = Sample.of(data.rows, math.inf)
    else:
        sample = Sample.of(data.rows, job.dataset.source.rows, census.offsets(data.latents))
    rebuilt = run(problem.codec.decoder, data.latents[:REBUILT_ROWS])
    if job.features.embedder is None:
        rebuilt = rebuilt.clamp(*job.features.bounds())
    figures = measure_mmds(data, rebuilt, points, sample, part(tick, 0, 0.9))
    if problem.options.method == "bdc":
        kernel = choose_kernel(problem, problem.latents)
        figures["chosen_kernel"] = {
            "name": kernel.name if isinstance(kernel, Foreign) else problem.options.kernel,
            "bandwidths": getattr(kernel, "widths", []),
            **measure_chosen_kernel(kernel, data, points, sample, part(tick, 0.9, 1)),
        }
    return figures


def count_copies(job: Job, nearest: np.ndarray) -> int:
    """How many decoded rows equal their nearest real row, in every column that the job used."""
    if job.finished.real is not None:
        return len(nearest)
    distinct, places = np.unique(nearest, return_inverse=True)
    real = job.features.read(job.dataset.source, distinct, silent)
    real = real[torch.from_numpy(places).to(real.device)]
    return int(torch.isclose(real, job.finished.side.rows, rtol=1e-6, atol=1e-6).all(1).sum())


def count_bytes(result: Result, input_bytes: int) -> dict[str, float]:
    """The encoder and the decoder count too, since the points are of no use on raw data without them."""

    def held(network: nn.Module) -> int:
        weights: list[Tensor] = list(network.state_dict().values())
        return sum(each.nbytes for each in weights)

    sizes = {
        "points": result.points.nbytes,
        "labels": sum(each.nbytes for each in (result.labels, result.soft_labels) if each is not None),
        "encoder": held(result.encoder) + (0 if result.embedder is None else result.embedder.size_bytes),
        "decoder": held(result.decoder),
    }
    output = sum(sizes.values())
    return {"input": input_bytes, **sizes, "output": output, "ratio": input_bytes / output}


def preview(job: Job) -> Preview:
    """The real rows that the report draws beside the points."""
    source, index = job.dataset.source, job.training.index[:PREVIEW_ROWS]
    features = job.features
    # The report shows no real images, and only the first columns of a wide array.
    fewer = index[: max(100, 2**20 // max(1, features.preparation.width))]
    rows = None if features.preparation.image_shape is not None else real_rows(source, np.sort(fewer))
    labels = None if source.labels is None else source.labels[index]
    return Preview(job.problem.latents[:PREVIEW_ROWS].cpu().numpy().copy(), labels, rows)
