"""Options that change the work of a job, through each interface, on a small and a large input. And start-up."""

import os
import pty
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from bench import Bench, head, row
from cases import Failed
from generated import LABEL, Generated, bent, colour_images, mixed_table
from ways import HEADINGS, costs, every_way, http

from services import serving

SIZES = {"Small": (2_000, 500), "Large": (100_000, 20_000)}  # rows of the table, and images
TABLE, IMAGES = {"method": "ld", "label": LABEL}, {"method": "ld", "effort": "low"}
PARTS, STARTS = 8, 3


def run(bench: Bench) -> None:
    head("Input", "Job", *HEADINGS, "The same points")
    with serving(bench.folder()) as server:
        for size, (rows, images) in list(SIZES.items())[: 1 if bench.quick else None]:
            table = Generated("mixed.csv", rows, mixed_table).file(bench.inputs)
            pictures = Generated("colour.npz", images, colour_images).file(bench.inputs)
            earlier = http(bench, server, table, TABLE | {"m": 100, "effort": "low"}).folder  # which warms the worker
            new_rows = mixed_table(rows, np.random.default_rng(4))
            jobs = {
                '`learner="boosting"`': (table, TABLE | {"m": 100, "learner": "boosting"}),
                "`keep=0.9`": (table, TABLE | {"keep": 0.9}),
                f"{PARTS} parts, `weight` and `previous`": (
                    _in_parts(bench, new_rows[0].assign(**{LABEL: new_rows[1]})),
                    TABLE | {"m": 100, "weight": "times", "previous": earlier},
                ),
                '`learner="convnet"`': (pictures, IMAGES | {"ipc": 1, "learner": "convnet"}),
                "`budget=30000`": (pictures, IMAGES | {"budget": 30_000}),
            }
            for title in (each for each in jobs if bench.wants(f"{size} {each}")):
                try:
                    outcomes = every_way(bench, server, *jobs[title])
                except Failed as failure:
                    row(size, title, failure)
                    continue
                first, *others = (each.array("points") for each in outcomes)
                row(
                    size,
                    title,
                    *costs(outcomes),
                    "Yes" if all(np.array_equal(first, each) for each in others) else "No",
                )


def _in_parts(bench: Bench, frame: pd.DataFrame) -> Path:
    folder, frame = bench.folder(), frame.assign(times=1 + frame.index % 3)
    for number in range(PARTS):
        frame[number::PARTS].to_parquet(folder / f"part-{number}.parquet", index=False)
    return folder


def start_up(bench: Bench) -> None:
    """The best of a few runs on a terminal, with default options."""
    array = Generated("small.npy", 1000, bent(16)).file(bench.inputs)
    table = Generated("mixed.csv", 1000, mixed_table).file(bench.inputs)
    python, out = [sys.executable, "-c"], ["--out", bench.folder()]
    command = [sys.executable, "-m", "decoct_app.cli"]
    commands = {
        "Importing torch": [*python, "import torch; print()"],
        "Importing torch, LightGBM and scikit-learn": [*python, "import torch, lightgbm, sklearn.ensemble; print()"],
        "`decoct --help`": [*command, "--help"],
        "`decoct run`, BDC on 1,000 x 16 numbers": [*command, "run", array, "--method=bdc", *out],
        "`decoct run`, LD on a CSV file of 1,000 rows": [*command, "run", table, "--method=ld", "--label", LABEL, *out],
    }
    head("Command", "First output, s", "Done, s")
    for title in filter(bench.wants, commands):
        row(title, *(f"{each:.1f}" for each in np.min([_watched(commands[title]) for _ in range(STARTS)], 0)))


def _watched(command: list[object]) -> tuple[float, float]:
    (screen, terminal), began = pty.openpty(), time.perf_counter()
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as child:
        os.close(terminal)
        os.read(screen, 1)
        first = time.perf_counter() - began
        with suppress(OSError):  # which is how Linux ends a terminal's output
            while os.read(screen, 2**16):
                pass
    os.close(screen)
    if child.returncode:
        raise Failed(f"{command} failed")
    return first, time.perf_counter() - began
