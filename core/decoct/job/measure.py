"""Measure: compare the set with the data that it came from, and put the result together."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from decoct.encoders.interface import EncodedRows
from decoct.encoders.layers import Rescale, run
from decoct.evaluation.census import Census
from decoct.evaluation.estimate import Sample
from decoct.evaluation.mmds import MEASURED_ROWS, REBUILT_ROWS, measure_chosen_kernel, measure_mmds
from decoct.job.contents import bare_result
from decoct.job.record import Job
from decoct.numerics.sketching import sketched, sketched_outputs
from decoct.progress import Tick, part, silent
from decoct.result.report.exhibits import Exhibits
from decoct.result.result import Result
from decoct.result.storage import compact_bytes

EXHIBITED_ROWS = 2_000


def measure(job: Job, tick: Tick) -> None:
    job.result = result = bare_result(job, job.download)
    distilled, codec, options = job.download.distilled, result.codec, result.options
    census = _take_census(job, part(tick, 0, 0.5))
    nearest = census.nearest.cpu().numpy() if job.download.real is None else job.download.real
    diagnostics = {
        **{name: options[name] for name in ("method", "task", "encoder", "m", "p")},
        "data": job.source.name,
        "test": job.test_source and (job.test_source.name or "a test set"),
        "use": "decoded" if job.uses_decoded else "points",
        "rows": job.origin.rows,
        **({"weighted": True} if job.own_source.weights is not None and np.ptp(job.own_source.weights) else {}),
        **({"previous": {"m": len(job.previous.points), "new_rows": job.input_rows}} if job.previous else {}),
        "shape": job.source.summary.shape[1:],
        "image_shape": (shape := job.vectoriser.preparation.image_shape) and list(shape),
        "rows_held_out": len(job.split.held_out) + len(job.validation),
        "width": job.problem.rows.shape[1],
        **_distances(job, census, options["kernel"], part(tick, 0.5, 1)),
        "copies": _count_copies(job, nearest),
        **distilled.diagnostics,
        **({"p_curve": codec.p_curve} if codec.p_curve else {}),
        **({"m_curve": job.m_curve} if job.m_curve else {}),
        "losses": codec.losses | distilled.losses,
        "notes": job.notes,
    }
    result.weights, result.indices = census.weights.cpu().numpy(), job.source.places_in_input(nearest)
    result.diagnostics, result.page = diagnostics, _real_exhibits(job)
    diagnostics["bytes"] = _count_bytes(job.result, job.source.size_bytes)


def _take_census(job: Job, tick: Tick) -> Census:
    """Rows that the job already holds are not read again."""
    weights = None if job.weights is None else job.weights / job.weights.mean()  # which float32 can hold
    census = Census(job.download.points.latents, job.problem.latents, weights, job.own_source.rows)
    unread, distinct = np.ones(job.source.rows, bool), job.distinct
    working = job.problem.latents if job.originals is None else job.problem.latents[distinct]
    held_out = job.split.held_out[: len(job.unseen.rows)]  # none where there is a test set
    for index, latents in ((job.working[distinct], working), (held_out, job.unseen.latents)):
        if len(index):
            census.add(index, latents)
            unread[index] = False
    rest = np.flatnonzero(unread)
    for span, numbers in job.vectoriser.blocks(job.source, rest, tick):
        census.add(rest[span], job.problem.codec.encoder(numbers))
    return census


def _distances(job: Job, census: Census, kernel_name: str, tick: Tick) -> dict[str, Any]:
    """The MMDs from the whole data set, estimated on its held-out rows; or from the test set's distribution."""
    codec, domain = job.download.distilled.codec, job.problem.domain
    if job.test is None and job.weights is not None:
        data, sample = _weighted_sample(job, job.weights, census)
    elif job.test is None:
        # A few hundred held-out rows would say nothing, so training rows make up the number.
        held = job.unseen[:MEASURED_ROWS]
        both = (vars(_sketch(each)).values() for each in (held, job.problem[: MEASURED_ROWS - len(held.rows)]))
        data = EncodedRows(*map(torch.cat, zip(*both, strict=True)))
        sample = Sample.of(data.rows, job.source.rows, census.offsets(data.latents))
    else:
        data = _sketch(job.unseen[: 2 * MEASURED_ROWS])  # nothing is known of the whole, so more rows are needed
        masses = None if job.unseen_weights is None else _as_masses(job.unseen_weights[: len(data.rows)], job)
        sample = Sample.of(data.rows, math.inf, masses=masses)

    def decoded(latents: torch.Tensor) -> torch.Tensor:
        rows = codec.decoder(latents)
        if domain is None or isinstance(codec.encoder, Rescale):
            return rows
        return rows.clamp_(rows.new_tensor(domain.low), rows.new_tensor(domain.high))

    rebuilt = sketched_outputs(decoded, data.latents[:REBUILT_ROWS], job.problem.rows.shape[1])
    points, on_labels = _sketch(job.download.points), job.task.label_kernel(data.targets)
    figures = measure_mmds(data, rebuilt, points, sample, on_labels, part(tick, 0, 0.9))
    if kernel := job.download.distilled.kernel:
        chosen = measure_chosen_kernel(kernel, data.latents, job.download.points.latents, sample, part(tick, 0.9, 1))
        figures["chosen_kernel"] = {"name": kernel_name, **chosen}
    return figures


def _sketch(data: EncodedRows) -> EncodedRows:
    return replace(data, rows=sketched(data.rows))


def _weighted_sample(job: Job, weights: np.ndarray, census: Census) -> tuple[EncodedRows, Sample]:
    """All the rows if they are few. Otherwise independent draws by weight, which leave the estimate unbiased."""
    rng, n = np.random.default_rng(job.options.seed), len(weights)
    index = rng.permutation(n) if n <= MEASURED_ROWS else rng.choice(n, MEASURED_ROWS, p=weights / weights.sum())
    rows, targets = job.numbers(job.source, index, silent)
    data = _sketch(EncodedRows(rows, run(job.problem.codec.encoder, rows), targets))
    if n <= MEASURED_ROWS:
        return data, Sample.of(rows, n, masses=_as_masses(weights[index], job))
    return data, Sample.of(rows, math.inf, census.offsets(data.latents))


def _as_masses(weights: np.ndarray, job: Job) -> torch.Tensor:
    return torch.from_numpy(weights / weights.mean()).float().to(job.device)


def _count_copies(job: Job, nearest: np.ndarray) -> int:
    """How many decoded rows equal their nearest real row, in every column that the job used."""
    if job.download.real is not None:
        return int((nearest < job.own_source.rows).sum())
    distinct, places = np.unique(nearest, return_inverse=True)
    real = job.vectoriser.read(job.source, distinct, silent)[torch.from_numpy(places).to(job.device)]
    return int(torch.isclose(real, job.download.points.rows, rtol=1e-6, atol=1e-6).all(1).sum())


def _count_bytes(result: Result, input_bytes: int) -> dict[str, float]:
    """The output is what the user must keep. The others are its largest parts, unpacked."""

    def held(network: nn.Module) -> int:
        return sum(each.nbytes for each in network.state_dict().values())

    embedder = result.vectoriser.embedder
    sizes = {
        "points": result.points.nbytes,
        "labels": sum(each.nbytes for each in (result.labels, result.soft_labels) if each is not None),
        "encoder": held(result.codec.encoder),
        "decoder": held(result.codec.decoder),
        "model": embedder.size_bytes if embedder else 0,
    }
    output = len(compact_bytes(result))
    return {"input": input_bytes, **sizes, "output": output, "ratio": input_bytes / output}


def _real_exhibits(job: Job) -> Exhibits:
    index = job.working[:EXHIBITED_ROWS]
    fewer = np.sort(index[: max(100, job.vectoriser.block_rows)])
    rows = None if job.vectoriser.preparation.image_shape else job.source.whole_rows(fewer)
    labels = None if job.source.labels is None else job.source.labels[index]
    return Exhibits(
        job.problem.latents[:EXHIBITED_ROWS].cpu().numpy().copy(), labels, rows, np.diff(fewer, prepend=-1) > 0
    )
