"""distill(): read, prepare, encode, compress, measure, evaluate."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from decoct.checks import check_width
from decoct.data import Limits, fit_preparation, open_source
from decoct.dataset import Dataset, Rows
from decoct.encoders.choice import Choice, choose_codec
from decoct.encoders.interface import Codec, Training
from decoct.encoders.layers import run
from decoct.encoders.linear import balanced
from decoct.evaluation import diagnostics
from decoct.evaluation.diagnostics import Job
from decoct.evaluation.report.verdict import verdict
from decoct.features import Features, choose_embedder
from decoct.finishing import finish, learn
from decoct.hardware import choose_device
from decoct.kernels.foreign import Foreign
from decoct.methods.bdc import bdc
from decoct.methods.decoder_fit import fit_decoder
from decoct.methods.ld import ld
from decoct.methods.problem import Points, Problem
from decoct.methods.validity import snap_for
from decoct.options import parse_options
from decoct.progress import Progress, Stages, Tick, part
from decoct.result import Origin, Result
from decoct.reuse import check_reuse, earlier_result, leak_notes
from decoct.targets import Responses

FEWEST_SCORED_ROWS = 10


def distill(
    x: Any,
    y: Any = None,
    *,
    test: Any = None,
    progress: Callable[[Progress], None] | None = None,
    limits: Limits | None = None,
    **given: Any,
) -> Result:
    """Distils `x` (an array, a tensor, a DataFrame, a list of texts or a path) into a small set of points.

    `y` holds the labels, unless `x` does. The keywords are the fields of `Options`; `kernel` may also be a gpytorch
    kernel, and `encoder_from` a `Result`. `test` is a second data set, or a pair (x, y), to measure on in place of
    held-out rows. `progress` is called many times a second, and raises `Cancelled` to stop the job.
    """
    earlier = earlier_result(given.get("encoder_from"))
    own_kernel = None if isinstance(given.get("kernel", ""), str) else given.pop("kernel")
    options = parse_options({**given, "encoder_from": earlier and earlier.origin.sha256})
    limits, device, stage = limits or Limits(), choose_device(options.device), Stages(progress)
    kernel = None if own_kernel is None else Foreign(own_kernel, options, device)
    generator = torch.Generator(device).manual_seed(options.seed)

    with stage("read"):
        source = open_source(x, y, options, limits, like=earlier and earlier.preparation)
        # The rows that a reused encoder never saw are the ones to hold out again.
        split_seed = options.seed if earlier is None else earlier.origin.split_seed
        holdout = options.holdout if test is None else 0.0
        dataset = Dataset(source, options, limits, holdout, split_seed)
        origin = Origin(source.sha256(), holdout, split_seed)

    with stage("prepare") as tick:
        features = _features(dataset, earlier, device)
        held_out = dataset.held_out(test, features, part(tick, 0, 0.1))
        training = dataset.training(features, part(tick, 0.1, 1))

    with stage("encode") as tick:
        choice = _choose_encoder(dataset, features, training, earlier, generator, tick)
        latents = run(choice.codec.encoder, training.numbers, part(tick, 0.9, 1))

    with stage("compress") as tick:
        snap = None if features.embedder else snap_for(features.preparation.domain, latents)
        counts, is_table = dataset.counts.tolist(), snap is not None and features.preparation.is_table
        problem = Problem(
            training.numbers,
            latents,
            training.targets,
            counts,
            choice.codec,
            snap,
            options,
            generator,
            is_table,
            kernel,
        )
        problem, points = _compress(problem, features, part(tick, 0, 0.9))
        finished = finish(points, problem, dataset, training, features)
        knowledge = learn(finished.side, problem, part(tick, 0.9, 1))

    with stage("measure") as tick:
        job = Job(dataset, features, training, held_out, test is not None, problem, finished)
        unseen = job.unseen()
        census = diagnostics.take_census(job, unseen, part(tick, 0, 0.5))
        nearest = census.nearest.cpu().numpy() if finished.real is None else finished.real
        (m, p), notes = finished.side.latents.shape, [*dataset.notes, *features.preparation.notes, *choice.codec.notes]
        notes += leak_notes(earlier, origin.sha256, holdout) if earlier else []
        figures: dict[str, Any] = {
            "method": options.method,
            "task": dataset.task,
            "encoder": choice.name,
            "rows": source.summary.rows,
            "rows_held_out": len(held_out.index) if held_out and test is not None else len(dataset.split.held_out),
            "width": training.numbers.shape[1],
            "m": m,
            "p": p,
            **diagnostics.measure_distributions(job, unseen, census, part(tick, 0.5, 1)),
            "copies": diagnostics.count_copies(job, nearest),
            **({"elbo": knowledge.elbo} if knowledge and knowledge.elbo is not None else {}),
            **({"p_curve": choice.p_curve} if choice.p_curve else {}),
            "losses": {**problem.codec.losses, **points.losses},
            "seconds": stage.seconds,
            "notes": notes,
        }
        soft_labels = None if not knowledge or knowledge.soft_labels is None else knowledge.soft_labels.cpu().numpy()
        if soft_labels is not None and isinstance(dataset.targets, Responses):
            soft_labels = dataset.targets.to_units(soft_labels).reshape(m, -1)
        settled = {"m": m, "p": p, "encoder": choice.name, "task": dataset.task, "device": str(device)}
        settled |= {
            "model": features.embedder and features.embedder.model,
            **({"kernel": kernel.name} if kernel else {}),
        }
        result = Result(
            points=finished.side.latents.cpu().numpy().copy(),
            labels=finished.labels,
            soft_labels=soft_labels,
            weights=census.weights.cpu().numpy(),
            indices=source.positions(nearest),
            decoded=finished.decoded,
            diagnostics=figures,
            options=options.model_dump(mode="json") | settled,
            encoder=problem.codec.encoder,
            decoder=problem.codec.decoder,
            features=features,
            targets=dataset.targets,
            predictor=knowledge and knowledge.predictor,
            origin=origin,
            page=diagnostics.preview(job),
        )
        figures["bytes"] = diagnostics.count_bytes(result, source.size_bytes)

    if options.evaluate and knowledge is not None:
        with stage("evaluate") as tick:
            if unseen is None or len(unseen.rows) < FEWEST_SCORED_ROWS:
                notes.append("Too few rows were held out to score learners on. Raise holdout, or give a test set.")
            else:
                from decoct.evaluation.scores import measure_scores  # scikit-learn is slow to load

                figures["scores"] = measure_scores(
                    problem, finished.side, knowledge.soft_labels, unseen, result.outputs, tick
                )
    figures["verdict"] = verdict(figures)
    return result


def _features(dataset: Dataset, earlier: Result | None, device: torch.device) -> Features:
    source, options = dataset.source, dataset.options
    if earlier is not None:
        check_reuse(earlier, source, options)
        return earlier.features.on(device)
    rng = np.random.default_rng(options.seed)
    preparation = fit_preparation(source, np.sort(dataset.split.training), options, rng)
    return Features(preparation, choose_embedder(preparation, options, device), device)


def _choose_encoder(
    dataset: Dataset, features: Features, rows: Rows, earlier: Result | None, generator: torch.Generator, tick: Tick
) -> Choice:
    if earlier is not None:
        networks = (copy.deepcopy(each).to(features.device) for each in (earlier.encoder, earlier.decoder))
        return Choice(Codec(*networks), earlier.options["encoder"])
    options, preparation, embedded = dataset.options, features.preparation, features.embedder is not None
    check_width(options, rows.numbers.shape[1])
    shape = None if embedded else preparation.image_shape
    training = Training(rows.numbers, rows.targets, shape, options.effort, generator, part(tick, 0, 0.9))
    if embedded and options.encoder == "auto":
        options = options.model_copy(update={"encoder": "pretrained"})
    choice = choose_codec(training, options, int(dataset.counts.sum()), preparation.is_table and not embedded)
    if options.method == "ld" and choice.name == "linear":
        choice = replace(choice, codec=balanced(choice.codec))
    for network in (choice.codec.encoder, choice.codec.decoder):
        network.eval().requires_grad_(False)
    return replace(choice, name="pretrained") if embedded else choice


def _compress(problem: Problem, features: Features, tick: Tick) -> tuple[Problem, Points]:
    if problem.options.method == "ld":
        return problem, ld(problem, tick)
    points = bdc(problem, part(tick, 0, 0.7))
    if points.rows is None and features.embedder is None:
        problem = replace(problem, codec=fit_decoder(problem, points.latents, *features.bounds(), part(tick, 0.7, 1)))
    return problem, points
