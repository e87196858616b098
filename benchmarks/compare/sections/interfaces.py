"""Every method and encoder through Python, the command line and HTTP: from a file of images to a saved result."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from bench import Bench, head, row
from cases import Failed, Outcome, peak_private, run_tool, watch
from quality import Examiner

from decoct import Cancelled
from decoct_app.client import Client, ServiceError
from services import Server, serving

METHODS, ENCODERS = ("bdc", "ld"), ("linear", "autoencoder", "supervised", "pretrained")
IMAGES, QUICK_IMAGES = 300, 60  # few, since a pretrained model takes milliseconds for each
SIZES = {"ipc": 3, "p": 16}
WAYS = ("Python", "Command line", "HTTP")


def run(bench: Bench) -> None:
    x, y = (bench.fashion[name][: QUICK_IMAGES if bench.quick else IMAGES] for name in "xy")
    file, examiner = bench.saved(x=x, y=y), Examiner(bench.fashion["x_test"], bench.fashion["y_test"])
    cases = [each for each in product(ENCODERS, METHODS) if bench.wants(" ".join(each))]
    head("Encoder", "Method", *(f"{way}: s (clocks), GiB" for way in WAYS), "kB out", "Test DMMD", "Accuracy")
    with serving(bench.folder()) as server:
        for encoder in {"linear"} | ({"pretrained"} & {encoder for encoder, _ in cases}):  # warms the worker
            tiny = bench.saved(x=x[:40], y=y[:40] % 2)
            _http(bench, server, tiny, {"method": "ld", "encoder": encoder, "m": 4, "holdout": 0.5, "effort": "low"})
        for encoder, method in cases:
            options = {"method": method, "encoder": encoder, **SIZES} | ({"effort": "low"} if bench.quick else {})
            try:
                outcomes = [
                    run_tool(bench, "with_decoct.saved", file, options, by_path=True),
                    _command_line(bench, file, options),
                    _http(bench, server, file, options),
                ]
            except Failed as failure:
                row(encoder, method.upper(), failure)
                continue
            row(
                *(encoder, method.upper()),
                *("{} ({}), {}".format(*bench.times(each.seconds), each.gib) for each in outcomes),
                _agreed([each.kb for each in outcomes]),
                _agreed([f"{examiner.dmmd(each.rows):.3f}" for each in outcomes]),
                _agreed([f"{examiner.learnt(each.rows, each.array('labels')):.1f}%" for each in outcomes]),
            )
    chosen = [index for label in set(y) for index in (y == label).nonzero()[0][: SIZES["ipc"]]]
    figures = f"{examiner.dmmd(x[chosen]):.3f}", f"{examiner.learnt(x[chosen], y[chosen]):.1f}%"
    row("Random rows", *[""] * 4, f"{x[chosen].nbytes / 1e3:.0f}", *figures)


def _agreed(cells: list[str]) -> str:
    """One figure if the three ways give the same, and otherwise all three."""
    return cells[0] if len(set(cells)) == 1 else " / ".join(cells)


def _command_line(bench: Bench, file: Path, options: dict[str, object]) -> Outcome:
    """With the start of Python and every import, since a user waits for them each time."""
    folder, began = bench.folder(), time.perf_counter()
    flags = [f"--{name}={value}" for name, value in options.items()]
    peak = watch([sys.executable, "-m", "decoct_app.cli", "run", file, "--out", folder, *flags], folder, bench.limit)
    return _outcome(folder, began, peak)


def _http(bench: Bench, server: Server, file: Path, options: dict[str, object]) -> Outcome:
    """Upload, job and download. The memory is that of all the server's processes."""
    folder, processes, began = bench.folder(), server.process.tree(), time.perf_counter()

    def keep_to_limit(_: object) -> None:
        if time.perf_counter() - began > bench.limit:
            raise Cancelled(f"Stopped after {bench.limit:.0f} s")

    with Client(server.url) as client, ThreadPoolExecutor(1) as pool:
        job = pool.submit(client.distill, file, folder, progress=keep_to_limit, **options)
        peak = peak_private(processes, job.done)
        try:
            job.result()
        except (Cancelled, ServiceError) as error:
            raise Failed(str(error)) from error
    return _outcome(folder, began, peak)


def _outcome(folder: Path, began: float, peak: int) -> Outcome:
    seconds = time.perf_counter() - began
    return Outcome(folder, seconds, peak, json.loads((folder / "diagnostics.json").read_text())["bytes"]["output"])
