"""Classes, responses, yes/no labels or none. Each task knows its values, loss, label kernel, strata and metric."""

from typing import Any

import numpy as np

from decoct.data.labels import first_label
from decoct.errors import InputError
from decoct.options import Options, TaskName
from decoct.tasks.classes import Classes
from decoct.tasks.flags import Flags
from decoct.tasks.responses import Responses
from decoct.tasks.task import Task

TASKS: dict[TaskName, type[Classes | Responses | Flags]] = {
    "classification": Classes,
    "regression": Responses,
    "multilabel": Flags,
}
MOST_AUTO_CLASSES = 30  # a column with more distinct whole numbers is a quantity


def load_task(saved: dict[str, Any] | None) -> Task:
    """The inverse of `Task.to_json`."""
    return Task() if saved is None else TASKS[saved["task"]].from_json(saved)


def choose_task(labels: np.ndarray, from_column: bool, options: Options) -> TaskName:
    """The option `task`, settled and checked against the labels."""
    several, words = labels.ndim > 1, labels.dtype.kind not in "biuf"
    if several and labels.dtype == bool and options.task != "regression":
        if options.ipc is not None:
            raise InputError("ipc counts points per class, and several yes/no labels are no classes. Give m instead.")
        return "multilabel"
    if options.task == "multilabel":
        raise InputError(f"task='multilabel' needs several yes/no labels, but the first row has {first_label(labels)}.")
    if options.task == "regression" or (several and options.task == "auto" and options.ipc is None):
        if words:
            first = first_label(labels)
            raise InputError(f"Regression needs numbers as labels, but the first is {first}. Give one label.")
        return "regression"
    if several:
        raise InputError(f"Classification needs one label per row, not {labels.shape[1]}. Give one label.")
    if options.task == "classification" or options.ipc is not None or words or labels.dtype.kind == "b":
        return "classification"
    if labels.dtype.kind != "f" and not from_column:
        return "classification"
    few_whole_numbers = (labels % 1 == 0).all() and len(np.unique(labels)) <= MOST_AUTO_CLASSES
    return "classification" if few_whole_numbers else "regression"
