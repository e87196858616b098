"""What the commands print: results on standard output, progress on standard error."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from shutil import get_terminal_size
from textwrap import fill
from typing import Any

import click

from decoct.progress import Progress

WIDEST_PROSE = 100
MOST_NOTES = 6  # the report has them all


def printable(text: str) -> str:
    """Escapes control characters, so that no file or column name can drive the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_prose(text: str, bullet: str = "") -> None:
    width = min(get_terminal_size().columns, WIDEST_PROSE)
    click.echo(fill(printable(text), width, initial_indent=bullet, subsequent_indent=" " * len(bullet)))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_summary(diagnostics: dict[str, Any], folder: Path | None = None) -> None:
    """The verdict, the figures behind it, and where the files are."""
    from decoct.evaluation.verdict import TRAINED_ON
    from decoct.evaluation.wording import METRIC_NAMES, distance, figure, score

    rows = [["", "this set", "random rows", ""]]
    if scores := diagnostics.get("scores"):
        rows = [[METRIC_NAMES[scores["metric"]], "this set", "random rows", "real rows"]]
        for name, learner in scores["learners"].items():
            *cells, full = (score(learner[key], scores["metric"]) for key in TRAINED_ON)
            full_rows = learner.get("full_rows", scores["full_rows"])  # 0.1.0 stored one count for all learners
            rows.append([name, *cells, f"{full} from {full_rows:,}"])
    rows.append(["DMMD", distance(diagnostics, "dmmd"), figure(diagnostics["random"]["dmmd"]), ""])
    print_prose(diagnostics["verdict"])
    click.echo()
    print_table(rows)
    notes = diagnostics["notes"]
    if len(notes) > MOST_NOTES:
        notes = [*notes[: MOST_NOTES - 1], f"The report has {len(notes) - MOST_NOTES + 1} more notes."]
    if notes:
        click.echo()
    for note in notes:
        print_prose(note, bullet="- ")
    if folder is not None:
        click.echo(printable(f"\nSaved in {folder}. Open {folder / 'report.html'} to see it."))


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """Gives the callback that moves the bar. The bar shows only on a terminal, and leaves no trace."""
    from rich import console, progress

    from decoct_app.client.queued import Queued

    def words(now: Progress) -> str:
        return f"{now.stage}, place {now.place}" if isinstance(now, Queued) else now.stage

    stderr = console.Console(stderr=True)
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description:<9}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task("start", total=1)
        # A bar that reaches its end stops its clock for good, and an upload's end is not the job's.
        yield lambda now: bar.update(task, description=words(now), completed=min(now.fraction, 0.999))
