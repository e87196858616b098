"""One table in few and in many files, against the same table in one.

python benchmarks/read_parts.py [--rows 1000000] [--parts 12 2000] [--formats parquet csv] [--rounds 2]

The table is `mixed` from read_csv.py. Each reading has a process of its own, and its best round counts.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from decoct.data import describe
from read_csv import mixed, peak_gib

WRITERS = {"parquet": pq.write_table, "csv": pa.csv.write_csv}


def write(folder: Path, rows: int, parts: int, extension: str) -> None:
    table, edges = mixed(np.random.default_rng(0), 0, rows), np.linspace(0, rows, parts + 1, dtype=int)
    for number in range(parts):
        WRITERS[extension](table[edges[number] : edges[number + 1]], folder / f"part-{number}.{extension}")


def read(folder: Path, rounds: int) -> tuple[float, float, float]:
    """CPU seconds, seconds on the clock, and peak GiB."""
    times = []
    for _ in range(rounds):
        cpu, clock = time.process_time(), time.perf_counter()
        describe(folder)
        times.append((time.process_time() - cpu, time.perf_counter() - clock))
    return *min(times), peak_gib()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--parts", type=int, nargs="+", default=[12, 2000])
    parser.add_argument("--formats", choices=list(WRITERS), nargs="+", default=list(WRITERS))
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    for extension in arguments.formats:
        single = None
        for parts in (1, *arguments.parts):
            fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
            with tempfile.TemporaryDirectory() as folder, fresh:
                fresh.submit(write, Path(folder), arguments.rows, parts, extension).result()
                cpu, clock, peak = fresh.submit(read, Path(folder), arguments.rounds).result()
            single = single or cpu
            print(
                f"{extension:<8}{parts:>6} parts {cpu:6.2f} CPU s {cpu / single:5.1f} x {clock:6.2f} s {peak:5.2f} GiB"
            )


if __name__ == "__main__":
    main()
