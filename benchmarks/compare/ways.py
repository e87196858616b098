"""One job through Python, the command line or HTTP: from a file to a saved result."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import Bench
from cases import Failed, Outcome, peak_private, run_tool, watch

from decoct import Cancelled
from decoct_app.client import Client, ServiceError
from services import Server

HEADINGS = [f"{way}: s, GiB" for way in ("Python", "Command line", "HTTP")]
JOB_ID = "job-id"  # a file beside a result that came over HTTP


def every_way(bench: Bench, server: Server, file: Path, options: dict[str, object]) -> list[Outcome]:
    """A `previous` result is the folder of one that came over HTTP."""
    remote = {"previous": (options["previous"] / JOB_ID).read_text()} if "previous" in options else {}
    return [
        run_tool(bench, "with_decoct.saved", file, options, by_path=True),
        command_line(bench, file, options),
        http(bench, server, file, options | remote),
    ]


def costs(outcomes: list[Outcome]) -> list[str]:
    return [f"{each.seconds:.1f}, {each.gib}" for each in outcomes]


def agreed(cells: list[str]) -> str:
    """One figure if the three ways give the same, and otherwise all three."""
    return cells[0] if len(set(cells)) == 1 else " / ".join(cells)


def command_line(bench: Bench, file: Path, options: dict[str, object]) -> Outcome:
    """With the start of Python and every import, since a user waits for them each time."""
    folder, began = bench.folder(), time.perf_counter()
    flags = [f"--{name}={value}" for name, value in options.items()]
    peak = watch([sys.executable, "-m", "decoct_app.cli", "run", file, "--out", folder, *flags], folder, bench.limit)
    return _outcome(folder, began, peak)


def http(bench: Bench, server: Server, file: Path, options: dict[str, object]) -> Outcome:
    """Upload, job and download. The memory is that of all the server's processes."""
    folder, processes, began = bench.folder(), server.process.tree(), time.perf_counter()

    def keep_to_limit(_: object) -> None:
        if time.perf_counter() - began > bench.limit:
            raise Cancelled(f"Stopped after {bench.limit:.0f} s")

    with Client(server.url) as client, ThreadPoolExecutor(1) as pool:
        job = pool.submit(client.distill, file, folder, progress=keep_to_limit, **options)
        peak = peak_private(processes, job.done)
        try:
            (folder / JOB_ID).write_text(job.result().id)
        except (Cancelled, ServiceError) as error:
            raise Failed(str(error)) from error
    return _outcome(folder, began, peak)


def _outcome(folder: Path, began: float, peak: int) -> Outcome:
    seconds = time.perf_counter() - began
    return Outcome(folder, seconds, peak, json.loads((folder / "diagnostics.json").read_text())["bytes"]["output"])
