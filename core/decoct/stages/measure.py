"""Measure: compare the set with the data that it came from, and put the result together."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from decoct.data import real_rows
from decoct.encoders.layers import run
from decoct.evaluation.census import Census
from decoct.evaluation.estimate import Sample
from decoct.evaluation.mmds import MEASURED_ROWS, REBUILT_ROWS, Side, measure_chosen_kernel, measure_mmds
from decoct.evaluation.report import Preview
from decoct.methods.bdc import choose_kernel
from decoct.progress import Tick, part, silent
from decoct.result import Result
from decoct.stages.compress import Compressed
from decoct.targets import Responses

PREVIEW_ROWS = 2_000


def measure(job: Compressed, tick: Tick) -> tuple[Result, Side | None]:
    """The result, and the held-out rows in both spaces."""
    prepared, codec, knowledge = job.encoded.prepared, job.problem.codec, job.knowledge
    dataset, held, options = prepared.dataset, prepared.held_out, _settled_options(job)
    unseen = Side(held.numbers, run(codec.encoder, held.numbers), held.targets) if held else None
    census = _take_census(job, unseen, part(tick, 0, 0.5))
    nearest = census.nearest.cpu().numpy() if job.decoded.real is None else job.decoded.real
    soft_labels = None if knowledge.soft_labels is None else knowledge.soft_labels.cpu().numpy()
    if soft_labels is not None and isinstance(dataset.targets, Responses):
        soft_labels = dataset.targets.to_units(soft_labels).reshape(soft_labels.shape)

    diagnostics = {
        **{name: options[name] for name in ("method", "task", "encoder", "m", "p")},
        "rows": dataset.source.summary.rows,
        "rows_held_out": len(dataset.split.held_out) or (len(held.index) if held else 0),
        "width": job.problem.rows.shape[1],
        **_distributions(job, unseen, census, part(tick, 0.5, 1)),
        "copies": _count_copies(job, nearest),
        **({} if knowledge.elbo is None else {"elbo": knowledge.elbo}),
        **({"p_curve": job.encoded.choice.p_curve} if job.encoded.choice.p_curve else {}),
        "losses": job.losses,
        "notes": dataset.notes,
    }
    result = Result(
        points=job.decoded.side.latents.cpu().numpy().copy(),
        labels=job.decoded.labels,
        soft_labels=soft_labels,
        weights=census.weights.cpu().numpy(),
        indices=dataset.source.positions(nearest),
        decoded=job.decoded.raw,
        diagnostics=diagnostics,
        options=options,
        encoder=codec.encoder,
        decoder=codec.decoder,
        features=prepared.features,
        targets=dataset.targets,
        predictor=knowledge.predictor,
        origin=dataset.origin,
        page=_preview(job),
    )
    diagnostics["bytes"] = _count_bytes(result, dataset.source.size_bytes)
    return result, unseen


def _settled_options(job: Compressed) -> dict[str, Any]:
    """The options, with each `auto` and default replaced by what was done."""
    dataset, embedder = job.encoded.prepared.dataset, job.encoded.prepared.features.embedder
    request, (m, p) = dataset.request, job.decoded.side.latents.shape
    return request.options.model_dump(mode="json") | {
        "m": m,
        "p": p,
        "task": dataset.task,
        "encoder": job.encoded.choice.name,
        "model": embedder and embedder.model,
        "kernel": request.kernel.name if request.kernel else request.options.kernel,
        "device": str(request.device),
    }


def _take_census(job: Compressed, unseen: Side | None, tick: Tick) -> Census:
    """Rows that the job already holds are not read again."""
    prepared, source = job.encoded.prepared, job.encoded.prepared.dataset.source
    census, unread = Census(job.decoded.side.latents, job.problem.latents), np.ones(source.rows, bool)
    known = [(prepared.training.index, job.problem.latents)]
    if prepared.held_out and unseen and prepared.dataset.request.test is None:
        known.append((prepared.held_out.index, unseen.latents))
    for index, latents in known:
        census.add(index, latents)
        unread[index] = False
    rest = np.flatnonzero(unread)
    for span, numbers in prepared.features.blocks(source, rest, tick):
        census.add(rest[span], job.problem.codec.encoder(numbers))
    return census


def _distributions(job: Compressed, unseen: Side | None, census: Census, tick: Tick) -> dict[str, Any]:
    """The MMDs from the whole data set, estimated on its held-out rows; or from the test set's distribution."""
    problem, points, prepared = job.problem, job.decoded.side, job.encoded.prepared
    request, sides = prepared.dataset.request, [unseen] if unseen else []
    if request.test is None:
        # A few hundred held-out rows would say nothing, so training rows make up the number.
        data = Side.first(MEASURED_ROWS, [*sides, Side(problem.rows, problem.latents, problem.targets)])
        sample = Sample.of(data.rows, prepared.dataset.source.rows, census.offsets(data.latents))
    else:
        data = Side.first(2 * MEASURED_ROWS, sides)  # nothing is known of the whole, so more rows are needed
        sample = Sample.of(data.rows, math.inf)
    rebuilt = run(problem.codec.decoder, data.latents[:REBUILT_ROWS])
    if prepared.features.embedder is None and not problem.keeps_columns:
        rebuilt = rebuilt.clamp(*prepared.features.bounds())
    figures = measure_mmds(data, rebuilt, points, sample, part(tick, 0, 0.9))
    if problem.options.method == "bdc":
        kernel = choose_kernel(problem, problem.latents)
        figures["chosen_kernel"] = {
            "name": _settled_options(job)["kernel"],
            "bandwidths": getattr(kernel, "widths", []),
            **measure_chosen_kernel(kernel, data, points, sample, part(tick, 0.9, 1)),
        }
    return figures


def _count_copies(job: Compressed, nearest: np.ndarray) -> int:
    """How many decoded rows equal their nearest real row, in every column that the job used."""
    if job.decoded.real is not None:
        return len(nearest)
    prepared, (distinct, places) = job.encoded.prepared, np.unique(nearest, return_inverse=True)
    real = prepared.features.read(prepared.dataset.source, distinct, silent)
    real = real[torch.from_numpy(places).to(real.device)]
    return int(torch.isclose(real, job.decoded.side.rows, rtol=1e-6, atol=1e-6).all(1).sum())


def _count_bytes(result: Result, input_bytes: int) -> dict[str, float]:
    """The encoder and the decoder count too, since the points are of no use on raw data without them."""

    def held(network: nn.Module) -> int:
        return sum(each.nbytes for each in network.state_dict().values())

    sizes = {
        "points": result.points.nbytes,
        "labels": sum(each.nbytes for each in (result.labels, result.soft_labels) if each is not None),
        "encoder": held(result.encoder) + (result.embedder.size_bytes if result.embedder else 0),
        "decoder": held(result.decoder),
    }
    output = sum(sizes.values())
    return {"input": input_bytes, **sizes, "output": output, "ratio": input_bytes / output}


def _preview(job: Compressed) -> Preview:
    """The real rows that the report draws beside the points. It shows no real images."""
    prepared = job.encoded.prepared
    source, preparation, index = prepared.dataset.source, prepared.features.preparation, prepared.training.index
    fewer = index[: min(PREVIEW_ROWS, max(100, prepared.features.block_rows))]
    rows = None if preparation.image_shape else real_rows(source, np.sort(fewer))
    labels = None if source.labels is None else source.labels[index[:PREVIEW_ROWS]]
    return Preview(job.problem.latents[:PREVIEW_ROWS].cpu().numpy().copy(), labels, rows)
