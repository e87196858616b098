"""`decoct jobs` and `decoct datasets`: what a server holds."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decoct_app.cli.display import print_json, print_prose, print_summary, print_table, printable, progress_bar
from decoct_app.cli.flags import connect, json_flag, key_flag, server_flag

if TYPE_CHECKING:
    from decoct_app.client import Client
    from decoct_app.schemas import Job

job_argument = click.argument("job_id", metavar="JOB")
limit_flag = click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="How many to list.")


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the flags that name a server, and a client of it as its first argument."""

    @server_flag("The server.  [default: http://127.0.0.1:8000]")
    @key_flag
    @json_flag
    @wraps(command)
    def connected(server: str | None, api_key: str | None, **arguments: Any) -> None:
        command(connect(server, api_key), **arguments)

    return connected


@click.group()
def jobs() -> None:
    """List, show, cancel, download and delete a server's jobs."""


@jobs.command("list")
@click.option("--dataset", metavar="ID", help="Only the jobs on this dataset.")
@click.option("--status", help="Only those that are queued, running, succeeded, failed or cancelled.")
@limit_flag
@with_client
def list_jobs(client: "Client", dataset: str | None, status: str | None, limit: int, as_json: bool) -> None:
    """List jobs, newest first."""
    found = list(islice(client.jobs(dataset_id=dataset, status=status), limit))
    if as_json:
        print_json([job.model_dump(mode="json") for job in found])
    else:
        print_table([["JOB", "CREATED", "STATUS", "METHOD", "POINTS", "SCORE", "DMMD"], *map(_job_row, found)])


@jobs.command()
@job_argument
@with_client
def show(client: "Client", job_id: str, as_json: bool) -> None:
    """Show a job's progress, summary or error."""
    _print_job(client.job(job_id), as_json)


@jobs.command()
@job_argument
@with_client
def cancel(client: "Client", job_id: str, as_json: bool) -> None:
    """Cancel a queued or running job."""
    _print_job(client.cancel(job_id), as_json)


@jobs.command()
@job_argument
@click.argument("names", metavar="[ARTIFACT]...", nargs=-1)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Where to save.  [default: ./JOB]")
@with_client
def download(client: "Client", job_id: str, names: tuple[str, ...], out: Path | None, as_json: bool) -> None:
    """Download a job's artifacts, once it has finished.

    Ctrl-C stops the waiting, and leaves the job running.
    """
    with progress_bar() as progress:
        job = client.wait(job_id, progress=progress)
        folder = client.download(job_id, out or job_id, names=names or None, progress=progress)
    saved = [str(folder / name) for name in names or [each.name for each in job.artifacts]]
    if as_json:
        print_json({"out": str(folder), "files": saved})
    else:
        click.echo(printable("\n".join(saved)))


@jobs.command("delete")
@job_argument
@with_client
def delete_job(client: "Client", job_id: str, as_json: bool) -> None:
    """Delete a finished job and its artifacts."""
    client.delete_job(job_id)
    _print_deleted("job", job_id, as_json)


@click.group()
def datasets() -> None:
    """List and delete a server's datasets."""


@datasets.command("list")
@limit_flag
@with_client
def list_datasets(client: "Client", limit: int, as_json: bool) -> None:
    """List datasets, newest first."""
    found = list(islice(client.datasets(), limit))
    if as_json:
        print_json([dataset.model_dump(mode="json") for dataset in found])
    else:
        rows = [[each.id, _local(each.created_at), f"{each.rows:,}", f"{each.size:,}", each.name] for each in found]
        print_table([["DATASET", "CREATED", "ROWS", "BYTES", "NAME"], *rows])


@datasets.command("delete")
@click.argument("dataset_id", metavar="DATASET")
@with_client
def delete_dataset(client: "Client", dataset_id: str, as_json: bool) -> None:
    """Delete a dataset that no job still needs."""
    client.delete_dataset(dataset_id)
    _print_deleted("dataset", dataset_id, as_json)


def _job_row(job: "Job") -> list[str]:
    from decoct.evaluation.verdict import mean_scores
    from decoct.evaluation.wording import METRIC_NAMES, distance, score

    row = [job.id, _local(job.created_at), _status(job), job.options["method"]]
    if job.diagnostics is None:
        return [*row, "", "", ""]
    quality = ""
    if scores := job.diagnostics.get("scores"):
        quality = f"{score(mean_scores(scores)['distilled'], scores['metric'])} {METRIC_NAMES[scores['metric']]}"
    return [*row, f"{job.diagnostics['m']:,}", quality, distance(job.diagnostics, "dmmd")]


def _print_job(job: "Job", as_json: bool) -> None:
    if as_json:
        print_json(job.model_dump(mode="json"))
        return
    click.echo(f"Job {job.id} ({job.options['method']}, dataset {job.dataset_id}): {_status(job)}")
    if job.error:
        print_prose(job.error.detail)
    if job.diagnostics:
        click.echo()
        print_summary(job.diagnostics)
        click.echo()
        print_prose("Artifacts: " + ", ".join(each.name for each in job.artifacts))


def _print_deleted(noun: str, identifier: str, as_json: bool) -> None:
    if as_json:
        print_json({"deleted": identifier})
    else:
        click.echo(f"Deleted {noun} {identifier}.")


def _status(job: "Job") -> str:
    if job.place is not None:
        return f"queued, place {job.place}"
    return f"running, {job.progress.fraction:.0%}" if job.status == "running" else job.status


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"
