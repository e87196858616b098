"""`previous`: an earlier set's rows join the new ones, each weighing its share of all that the set stood for."""

from typing import Any

import numpy as np
import torch

from decoct.data.opening import open_source
from decoct.data.roles import check_columns
from decoct.data.source import Source
from decoct.data.stacking import EarlierRows, stacked
from decoct.errors import InputError
from decoct.job.record import Job
from decoct.options import Options, ReadOptions, layered, parse_options
from decoct.result.result import Result

INHERITED = (*ReadOptions.model_fields, "label", "text", "task", "group", "weight")  # these say what the data means
ASIDES = {"group": "no rows are kept together for it", "weight": "each of them weighs 1"}


def open_new_rows(job: Job, previous: Result, x: Any, y: Any) -> Source:
    """As the earlier data was read. The job's options take the earlier job's where they are silent."""
    asked, then = job.options, previous.options
    if asked.output == "rows" and then["output"] != "rows" and previous.vectoriser.embedder is None:
        raise InputError("output='rows' gives real rows, and those of previous are synthetic. Leave output out.")
    job.options = options = _inherited(asked, then, weighted_apart=job.weight_array is not None)
    source = open_source(x, y, options, job.limits, previous.vectoriser.preparation, own_layout=True)
    for name, consequence in ASIDES.items():
        if (column := getattr(options, name)) is not None and getattr(source.roles, name) is None:
            if getattr(asked, name) is not None:
                check_columns(source.summary, Options(method=asked.method).model_copy(update={name: column}))
                raise InputError(f"{name}={column!r} is no position among the earlier columns. Give the column's name.")
            source.notes.append(f"The new rows lack the {name} column {column!r}, so {consequence}.")
            job.options = job.options.model_copy(update={name: None})
    if (source.labels is None) != (previous.labels is None):
        has, lacks = ("previous has", "the new rows have") if source.labels is None else ("The new rows have", "it has")
        label = f" Its label is {then['label']!r}." if then["label"] is not None else ""
        raise InputError(f"{has} labels, and {lacks} none. Give labels to both, or to neither.{label}")
    if options.task not in ("auto", then["task"]):
        raise InputError(f"task={options.task!r} is not the task of previous, which is {then['task']}. Leave task out.")
    return source


def _inherited(asked: Options, then: dict[str, Any], *, weighted_apart: bool) -> Options:
    names = [each for each in INHERITED if not (each == "weight" and weighted_apart)]
    if all(getattr(asked, each) is None for each in ("m", "ipc", "keep", "budget")):
        names.append("m" if then["ipc"] is None else "ipc")
    own = asked.model_dump(exclude={"learner"}, exclude_defaults=True)  # which may be an estimator's name
    options = parse_options(layered({name: then[name] for name in names if then.get(name) is not None}, own))
    return options.model_copy(update={"learner": asked.learner})


def join_previous(job: Job, previous: Result) -> None:
    preparation, rows = previous.vectoriser.preparation, previous.decoded
    if previous.origin.sha256 == job.sha256:
        job.notes.append("The new rows are the very data that previous was last given, so they count twice.")
    labels = None if previous.labels is None else preparation.shown_labels(rows, previous.labels)
    earlier = EarlierRows(preparation, rows, labels, _row_weights(previous))
    job.source, job.options = stacked(job.own_source, earlier, job.options)


def rows_stood_for(previous: Result) -> int:
    if not (rows := previous.origin.rows or previous.diagnostics.get("rows")):
        raise InputError("previous does not say how many rows it stands for. Give its whole folder, or bundle.zip.")
    return rows


def _row_weights(previous: Result) -> np.ndarray:
    """A class's rows share its weight, since a rare class has more than its share of the points."""
    labels, m = previous.labels, len(previous.points)
    targets = previous.task.to_targets(np.zeros(m) if labels is None else labels)
    strata, masses = previous.task.strata(torch.from_numpy(targets)).numpy(), np.array(previous.origin.masses)
    if not len(masses):  # format 1 has only the share of the rows nearest to each point
        masses = rows_stood_for(previous) * np.bincount(strata, previous.weights).clip(1 / rows_stood_for(previous))
    weights = masses[strata] / np.bincount(strata)[strata]
    return weights * (masses.sum() / weights.sum())
