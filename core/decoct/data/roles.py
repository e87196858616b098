"""Which columns the options `label`, `ignore`, `text`, `group` and `weight` name, worked out from a summary alone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

from decoct.data.summary import ColumnSummary, Summary
from decoct.errors import InputError
from decoct.options import Options, ReadOptions, TaskName

IDLE_KINDS = ("identifier", "constant", "empty")
Named = str | int | list[str | int] | None


@dataclass(frozen=True)
class ColumnRoles:
    """The columns' roles. Columns are given by position."""

    labelled: bool
    classes: int | None  # distinct label values, if known and not fractional numbers
    width: int  # numbers per prepared row, at most, without the text's embedding
    label: tuple[int, ...] = ()
    ignore: tuple[int, ...] = ()
    text: int | None = None
    group: int | None = None  # also among `ignore`
    weight: int | None = None  # likewise
    task: TaskName | None = None  # where the kind of the one label column says

    @property
    def has_text(self) -> bool:
        return self.text is not None


def check_columns(summary: Summary, options: Options) -> ColumnRoles:
    """Resolves the options that name columns, and raises `InputError` for one that the data does not have."""
    check_kinds(summary, options)
    label = _label_positions(summary, options)
    ignore, text = _positions(summary, "ignore", options.ignore), _positions(summary, "text", options.text)
    group, weight = _positions(summary, "group", options.group), _positions(summary, "weight", options.weight)
    ignore, asides = tuple(dict.fromkeys([*ignore, *group, *weight])), (_first(group), _first(weight))
    named = [*label, *ignore, *text]
    for position in named:
        if named.count(position) > 1:
            name = repr(summary.columns[position].name) if summary.columns else position
            raise InputError(
                f"Column {name} is named by more than one of label, ignore, text, group and weight. Give it one role."
            )
    if named and summary.kind != "images" and len(label) + len(ignore) == summary.shape[1]:
        raise InputError("label and ignore leave no column to distil. Name fewer columns.")
    labelled = summary.labelled or bool(label)
    classes = summary.classes
    if summary.columns and len(label) == 1 and summary.columns[label[0]].kind != "number":
        classes = summary.columns[label[0]].distinct
    if summary.kind != "table" and not (text and summary.columns):  # with text, the columns beside images are the data
        if text:
            raise InputError(f"text={options.text!r} needs a table, and this data holds only numbers. Leave text out.")
        width = summary.width - (0 if summary.columns else len(named))  # images may have columns beside them
        return ColumnRoles(labelled, classes, width, label, ignore, None, *asides)

    others = [position for position in range(len(summary.columns)) if position not in named]
    others = [position for position in others if summary.columns[position].kind not in IDLE_KINDS]
    if not text and len(others) == 1 and summary.columns[others[0]].wordy and not summary.columns[others[0]].problem:
        text, others = (others[0],), []
    unread = {*ignore, *text} - {*weight}
    for column in (each for position, each in enumerate(summary.columns) if position not in unread):
        # The summary may be an upload's, made before the job gave the option.
        if column.problem and not (column.settled_by and getattr(options, column.settled_by) is not None):
            raise InputError(column.problem)
    if not others and not text:
        kinds = ", ".join(f"{each.name!r:.60} ({each.kind})" for each in summary.columns[:12])
        raise InputError(f"No column is left to distil among {kinds}. To embed one as text, give the text option.")
    width = sum(summary.columns[position].width for position in others)
    task = _task_of(summary.columns[label[0]], options) if len(label) == 1 else None
    return ColumnRoles(labelled, classes, width, label, ignore, _first(text), *asides, task)


def check_kinds(summary: Summary, options: ReadOptions) -> None:
    names = [each.name for each in summary.columns]
    for name in options.kinds or ():
        if not names:
            raise InputError(f"kinds needs a table, and this data holds only numbers. Leave {name!r:.60} out.")
        if name not in names:
            raise InputError(f"kinds names {name!r:.80}, which is not a column. {suggest(name, names)}")


def _task_of(label: ColumnSummary, options: Options) -> TaskName | None:
    if label.kind == "category":
        return "classification"
    return "regression" if options.kind_of(label.name) == "number" and options.ipc is None else None


def columns_for_reuse(summary: Summary, options: Options, trained: list[str], here: list[str]) -> ColumnRoles:
    """For data that an existing preparation will read. That finds the other columns, and reports their faults.

    The options speak of the `trained` columns, of which this data need have only some. `here` names its own alike.
    """

    def found(given: Named) -> tuple[int, ...]:
        names = []
        for column in (part for each in _as_list(given) for part in _with_parts(each, trained)):
            with suppress(InputError):
                names.append(column if column in here else trained[_position("", column, trained, len(trained))])
        return tuple(here.index(name) for name in dict.fromkeys(names) if name in here)

    label, group, weight = found(options.label), found(options.group), found(options.weight)
    if summary.labelled or len(label) < len(_as_list(options.label)):  # under another name, or else absent
        label = _label_positions(summary, options)
        label = () if any(here[position] in trained for position in label) else label
    ignore, labelled = tuple(dict.fromkeys([*found(options.ignore), *group, *weight])), summary.labelled or bool(label)
    return ColumnRoles(labelled, None, summary.width, label, ignore, None, _first(group), _first(weight))


def _first(positions: tuple[int, ...]) -> int | None:
    return positions[0] if positions else None


def _as_list(given: Named) -> list[str | int]:
    return [] if given is None else given if isinstance(given, list) else [given]


def _label_positions(summary: Summary, options: Options) -> tuple[int, ...]:
    if options.label not in (None, []) and summary.labelled:
        raise InputError(f"label={options.label!r} is not needed: the data brings its own labels. Leave label out.")
    return _positions(summary, "label", options.label)


def _positions(summary: Summary, option: str, given: Named) -> tuple[int, ...]:
    if (columns := _as_list(given)) and len(summary.shape) != 2 and not summary.columns:
        raise InputError(f"{option}={given!r} names a column, and data of shape {tuple(summary.shape)} has none.")
    names = [each.name for each in summary.columns]
    if option in ("label", "ignore"):
        columns = [part for column in columns for part in _with_parts(column, names)]
    return tuple(dict.fromkeys(_position(option, column, names, len(names) or summary.shape[1]) for column in columns))


def _with_parts(column: str | int, names: list[str]) -> list[str | int]:
    """A vector's name stands for all of its columns."""
    return [column] if column in names else [*(each for each in names if each.startswith(f"{column}["))] or [column]


def _position(option: str, column: str | int, names: list[str], count: int) -> int:
    if isinstance(column, str):
        for spelling in (column, column.strip()):
            if spelling in names:
                return names.index(spelling)
        # A flag or a query string can give a position only as text.
        if not column.removeprefix("-").isdecimal() or len(column) > 12:
            raise InputError(f"{option}={column!r:.80} is not a column. {suggest(column, names)}")
    if not -count <= int(column) < count:
        hint = f" For the column of that name, give {str(column)!r}." if str(column) in names else ""
        raise InputError(f"{option}={column} is out of range: the positions run from 0 to {count - 1}.{hint}")
    return int(column) % count


def suggest(name: str, names: list[str]) -> str:
    """A sentence with the nearest of `names`, or else the first few."""
    if not names:
        return "This data has no column names, so give a position from 0."
    folded = {each.casefold(): each for each in names}
    if nearest := get_close_matches(name.casefold()[:200], folded, n=1):
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"The choices are {listed(names)}."


def listed(names: Sequence[object], most: int = 12) -> str:
    """The first few of `names`, quoted, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"{name!r:.60}" for name in names[:most]) + more
