"""Read: open the data, understand its labels, share out the points and split the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from decoct.checks import check_job
from decoct.data import Source, check_columns, open_source
from decoct.data.choice import listed
from decoct.errors import InputError
from decoct.memory import check_memory, machine_bytes
from decoct.options import Options, Task
from decoct.result import Origin, Result
from decoct.sampling import Split, point_counts, split_rows
from decoct.stages.request import Request
from decoct.targets import Classes, Responses, Targets, choose_task, find_classes


@dataclass(frozen=True)
class Dataset:
    request: Request
    source: Source
    origin: Origin
    task: Task | None
    targets: Targets | None
    classes: np.ndarray  # each row's class position; all 0 where there are no classes
    counts: np.ndarray  # points per class
    split: Split
    notes: list[str]  # later stages add theirs


def read(x: Any, y: Any, request: Request) -> Dataset:
    options, earlier = request.options, request.earlier
    source = open_source(x, y, options, request.limits, like=earlier.preparation if earlier else None)
    check_job(options, source.summary, request.limits)
    check_memory(options, source.summary, machine_bytes())

    labels, classes = source.labels, np.zeros(source.rows, np.int8)
    task = None if labels is None else choose_task(labels, source.labels_from_column, options)
    targets: Targets | None = None
    if labels is not None and task == "classification":
        targets, classes = find_classes(labels)
    sizes = np.bincount(classes)
    counts = point_counts(sizes, task == "classification", options, request.limits)

    # The rows that a reused encoder never saw are the ones to hold out again.
    split_seed = options.seed if earlier is None else earlier.origin.split_seed
    origin = Origin(source.sha256(), options.holdout if request.test is None else 0.0, split_seed)
    split = split_rows(classes, counts, origin.holdout, np.random.default_rng(split_seed))
    if labels is not None and task == "regression":
        targets = Responses.of(labels[split.training])

    notes = list(source.notes)
    if labels is not None and options.task == "auto":
        other = "regression" if task == "classification" else "classification"
        open_to_doubt = labels.dtype.kind in "iuf" and labels.ndim == 1 and options.ipc is None
        notes.append(f"The task is {task}." + (f" For {other}, give task={other!r}." if open_to_doubt else ""))
    if isinstance(targets, Classes):
        notes += _small_class_notes(targets, sizes, counts, options.ipc)
    if earlier is not None:
        _check_same_roles(earlier, source, options)
        if origin.holdout > (earlier.origin.holdout if earlier.origin.sha256 == origin.sha256 else 0):
            notes.append(
                "The reused encoder may have trained on rows that this job held out, which flatters the scores."
            )
    return Dataset(request, source, origin, task, targets, classes, counts, split, notes)


def _small_class_notes(classes: Classes, sizes: np.ndarray, counts: np.ndarray, ipc: int | None) -> list[str]:
    if ipc is None:
        unusual, what = counts >= counts.sum() * sizes / sizes.sum() + 1, "Rare classes got extra points"
    else:
        unusual, what = counts < ipc, f"Classes with fewer than {ipc:,} rows got one point per row"
    return [f"{what}: {listed(classes.values[unusual].tolist())}."] if unusual.any() else []


def _check_same_roles(earlier: Result, source: Source, options: Options) -> None:
    """The earlier preparation is reused with the encoder, so the columns must have the same roles."""
    roles = {name: earlier.options[name] for name in ("label", "ignore", "text")}
    then, now = (check_columns(source.summary, each) for each in (options.model_copy(update=roles), options))
    if (then.label, then.ignore, then.text) != (now.label, now.ignore, now.text):
        given = ", ".join(f"{name}={value!r}" for name, value in roles.items())
        raise InputError(f"encoder_from was fitted with {given}. Give this job the same.")
