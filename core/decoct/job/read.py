"""Read: open the data, understand its labels, share out the points and split the rows."""

from typing import Any

import numpy as np

from decoct.data.roles import check_columns, listed
from decoct.data.source import Source
from decoct.errors import InputError
from decoct.evaluation.plans import TEST_ROWS
from decoct.job.checks import check_job, check_metric
from decoct.job.gather import gather
from decoct.job.memory import MOST_KEPT_POINTS, check_memory, default_points, most_in_budget
from decoct.job.record import Job
from decoct.job.sampling import point_counts
from decoct.job.splits import Split, auto_holdout, find_groups, split_rows
from decoct.job.updating import rows_stood_for
from decoct.machine import machine_bytes
from decoct.options import Options
from decoct.result.contents import Origin
from decoct.tasks import choose_task
from decoct.tasks.classes import Classes
from decoct.tasks.flags import Flags
from decoct.tasks.responses import Responses
from decoct.tasks.task import Task

VALIDATION_SHARE = 0.2  # of the training rows, at most, for `keep`
POINTS_PER_LABEL = 3  # of the set, for each rare label that is sure of some. Fewer would crowd out the common rows.


def read(job: Job, x: Any, y: Any) -> None:
    gather(job, x, y)
    options, earlier, source = job.options, job.earlier, job.source
    check_job(options.model_copy(update={"previous": None}), source.summary, job.limits)  # its rows are in by now
    job.settle_device(check_memory(options, source.summary, machine_bytes()).tensors)
    job.notes += source.notes

    job.task, job.strata, labels = Task(), np.zeros(source.rows, np.int8), source.labels
    asked = (
        options.model_copy(update={"task": source.roles.task})
        if options.task == "auto" and source.roles.task
        else options
    )
    name = None if labels is None else choose_task(labels, source.labels_from_column, asked)
    if labels is not None and name == "classification":
        job.task, job.strata = Classes.found_in(labels)
    if labels is not None and name == "multilabel":
        job.task, job.strata = Flags.found_in(labels, max(2, (options.m or default_points(1)) // POINTS_PER_LABEL))
    if name is not None:
        check_metric(options, name, job.task.outputs)
    sizes = np.bincount(job.strata)
    masses = sizes if job.weights is None else np.bincount(job.strata, job.weights)
    most = MOST_KEPT_POINTS[options.effort] if options.keep else None
    most = most_in_budget(options, len(sizes), source.roles.width) if options.budget else most
    job.counts = point_counts(
        sizes, name == "classification", options, job.limits, most, None if job.weights is None else masses
    )
    job.metric = job.task.usual_metric(masses) if options.metric == "auto" else options.metric
    _split(job)
    if labels is not None and name == "regression":
        job.task = Responses.of(labels[job.split.training])

    if labels is not None and options.task == "auto":
        other = "regression" if name == "classification" else "classification"
        open_to_doubt = labels.dtype.kind in "iuf" and labels.ndim == 1 and options.ipc is None
        job.notes.append(f"The task is {name}." + (f" For {other}, give task={other!r}." if open_to_doubt else ""))
    if job.task.classes is not None and not options.chooses_m:
        job.notes += _small_class_notes(job.task.classes, masses, job.counts, options.ipc)
    if earlier is not None:
        _check_same_roles(earlier.options, source, options)


def _split(job: Job) -> None:
    """The previous set's rows are not real, so they always train."""
    options, earlier, sha256, own = job.options, job.earlier.origin if job.earlier else None, job.sha256, job.own_source
    job.groups, share = find_groups(own), options.holdout if job.test is None else 0.0
    sizes, carried = np.bincount(job.strata[: own.rows]), np.arange(own.rows, job.source.rows)
    counts = (job.counts - np.bincount(job.strata[carried], minlength=len(job.counts))).clip(0)
    # The rows that a reused encoder never saw are the ones to hold out again.
    same = earlier is not None and earlier.sha256 == sha256 and earlier.grouped == (job.groups is not None)
    if share == "auto":
        scored = options.evaluate and job.source.labels is not None
        share = earlier.holdout if earlier and same and earlier.holdout else auto_holdout(sizes, job.groups, scored)
    rows = job.input_rows + (rows_stood_for(job.previous) if job.previous else 0)
    masses, seed = np.bincount(job.strata, job.source.weights).tolist(), earlier.split_seed if earlier else options.seed
    job.origin = Origin(sha256, share, seed, job.groups is not None, rows, masses)
    if (
        earlier
        and share
        and not (same and (share == earlier.holdout or (share < earlier.holdout and not earlier.grouped)))
    ):
        job.notes.append("The reused encoder may have seen rows that this job held out, which flatters the scores.")
    rng = np.random.default_rng(job.origin.split_seed)
    job.split = split_rows(rng.permutation(own.rows), job.strata, job.groups, counts, share, rng)
    job.validation = job.split.held_out[:0]
    if options.keep:
        share = min(VALIDATION_SHARE, TEST_ROWS[1] / len(job.split.training))
        inner = split_rows(job.split.training, job.strata, job.groups, counts, share, rng)
        job.split, job.validation = Split(inner.training, job.split.held_out), inner.held_out
    if len(carried):
        job.split = Split(rng.permutation(np.r_[job.split.training, carried]), job.split.held_out)
        job.groups = None if job.groups is None else np.r_[job.groups, carried]


def _small_class_notes(classes: np.ndarray, sizes: np.ndarray, counts: np.ndarray, ipc: int | None) -> list[str]:
    if ipc is None:
        unusual, what = counts >= counts.sum() * sizes / sizes.sum() + 1, "Rare classes got extra points"
    else:
        unusual, what = counts < ipc, f"Classes with fewer than {ipc:,} rows got one point per row"
    return [f"{what}: {listed(classes[unusual].tolist())}."] if unusual.any() else []


def _check_same_roles(earlier: dict[str, Any], source: Source, options: Options) -> None:
    """The earlier preparation is reused with the encoder, so the columns must have the same roles."""
    roles = {name: earlier.get(name) for name in ("label", "ignore", "text", "group")}
    then, now = (check_columns(source.summary, each) for each in (options.model_copy(update=roles), options))
    if (then.label, {*then.ignore}, then.text) != (now.label, {*now.ignore}, now.text):
        given = ", ".join(f"{name}={value!r}" for name, value in roles.items())
        raise InputError(f"encoder_from was fitted with {given}. Give this job the same.")
