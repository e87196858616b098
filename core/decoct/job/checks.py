"""Refusals that need only a data set's summary, so that a server can make them at submission. No torch."""

from decoct.data.limits import Limits
from decoct.data.roles import check_columns, listed
from decoct.data.summary import Summary
from decoct.errors import InputError, LimitError
from decoct.options import TASK_METRICS, Options, TaskName


def check_job(options: Options, summary: Summary, limits: Limits) -> None:
    """Raises `InputError` if the summary shows that the job cannot be done."""
    for name, value, limit in (("m", options.m, limits.m), ("ipc", options.ipc, limits.m), ("p", options.p, limits.p)):
        if isinstance(value, int) and value > limit:
            raise LimitError(f"{name}={value:,} is above the limit of {limit:,}. Ask for less, or raise the limit.")
    if options.previous is not None:  # which has its say on the columns, and adds rows
        return
    columns = check_columns(summary, options)
    if options.m is not None:
        check_size(options.m, summary.rows, columns.classes if options.task == "classification" else None, limits)
    if not columns.labelled:
        needs = {
            f"method={options.method!r}": not options.traits.keeps_distribution,
            f"ipc={options.ipc}": options.ipc is not None,
            f"keep={options.keep}": options.keep is not None,
            f"learner={options.learner!r}": options.learner != "any",
            f"metric={options.metric!r}": options.metric != "auto",
            f"task={options.task!r}": options.task != "auto",
            "encoder='supervised'": options.encoder == "supervised",
        }
        for option in (name for name, given in needs.items() if given):
            raise InputError(f"{option} needs labels, and the data has none. {_how_to_label(summary)}")
    for column in (summary.columns[each] for each in columns.label if summary.kind == "table"):
        if options.task == "regression" and column.kind in ("category", "text"):
            raise InputError(
                f"task='regression' needs numbers, and column {column.name!r} holds words. Leave task out."
            )
    if options.task != "auto":
        check_metric(options, options.task, columns.classes)
    if options.learner == "convnet" and summary.kind != "images":
        raise InputError("learner='convnet' needs images, and this data has none. Choose another learner.")
    pretrained = options.encoder == "pretrained" or options.model is not None
    if pretrained and summary.kind != "images" and not columns.has_text:
        raise InputError("A pretrained encoder needs images or text. Name a text column with text, or use another.")
    if not pretrained and not columns.has_text:
        check_width(options, columns.width)


def _how_to_label(summary: Summary) -> str:
    has_columns = summary.columns or len(summary.shape) == 2
    remedy = "Name their column with label." if has_columns else "Use a file with labels, or a folder for each class."
    return f"{remedy} In Python, y can give them."


def check_size(m: int, rows: int, classes: int | None, limits: Limits) -> None:
    if m > limits.m:
        raise LimitError(f"The job asks for {m:,} points, above the limit of {limits.m:,}. Lower m or ipc.")
    if m > rows:
        raise InputError(f"m={m:,} is more than the data's {rows:,} rows. Ask for at most {rows:,} points.")
    if classes is not None and m < classes:
        raise InputError(
            f"m={m:,} leaves some of the {classes:,} classes without a point. "
            f"Ask for at least {classes:,}, or give task='regression' if the labels are quantities."
        )


def check_metric(options: Options, task: TaskName, classes: int | None) -> None:
    if options.metric not in ("auto", *TASK_METRICS[task]):
        raise InputError(
            f"metric={options.metric!r} does not apply to {task}. Give one of {listed(TASK_METRICS[task])}."
        )
    if task == "classification" and options.metric == "auc" and classes not in (None, 2):
        raise InputError(f"metric='auc' needs two classes, and there are {classes:,}. Give 'balanced_accuracy'.")


def check_width(options: Options, width: int) -> None:
    if options.p != "auto" and options.p > width:
        raise InputError(f"p={options.p:,} is more than the {width:,} numbers in a row. Ask for at most {width:,}.")
