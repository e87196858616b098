"""The commands that run the service. What their flags do not set, `DECOCT_*` variables do."""

import os
from pathlib import Path

import click

_host = click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs DECOCT_API_KEYS.")
_port = click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
_data_dir = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    expose_value=False,
    # As a variable, it also reaches the processes that this one starts.
    callback=lambda _context, _option, folder: folder and os.environ.update(DECOCT_DATA_DIR=str(folder)),
    help="The folder for jobs and files.  [default: decoct-data]",
)


@click.command()
@_host
@_port
@_data_dir
def serve(host: str, port: int) -> None:
    """Run the API, the web page and a worker, with nothing else installed."""
    from decoct_app.api.launch import run_both

    run_both(host, port)


@click.command()
@_host
@_port
@_data_dir
@click.option("--processes", type=click.IntRange(1), default=1, show_default=True, help="API processes on this port.")
def api(host: str, port: int, processes: int) -> None:
    """Run the API alone, set by DECOCT_* variables."""
    from decoct_app.api.launch import run_api

    run_api(host, port, processes)


@click.command()
@_data_dir
@click.option("--check", is_flag=True, help="Start nothing: exit with 0 if a worker on this machine is ready, else 1.")
def worker(check: bool) -> None:
    """Run this machine's workers alone, set by DECOCT_* variables."""
    from decoct_app.api.launch import run_workers, worker_is_alive

    if not check:
        run_workers()
    elif not worker_is_alive():
        raise click.ClickException("No worker on this machine is ready.")


COMMANDS = [serve, api, worker]
