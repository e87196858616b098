"""Reading and preparing a large CSV of mixed columns, against the time that pyarrow takes to read it.

python benchmarks/read_csv.py [--gigabytes 1] [--rounds 3] [--table mixed|numbers] [--folder DIR]

Each reader has a process of its own, and its best round counts: in the first, pyarrow mostly waits for fresh memory.
"Prepared" means that every row has been turned into float32 numbers, which is more than a job needs before it starts.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from decoct.data.arrays import blocks
from decoct.data.fitting import fit_preparation
from decoct.data.formats import delimited  # noqa: F401 - loaded here, so that its import is not timed
from decoct.data.opening import open_source
from decoct.data.tables import planning  # noqa: F401
from decoct.options import Options

ROWS_PER_WRITE = 200_000
CELLS_PER_BLOCK = 2**22


def mixed(rng: np.random.Generator, first: int, n: int) -> pa.Table:
    def words(stem: str, count: int) -> pa.Array:
        return pa.array([f"{stem}-{each}" for each in range(count)]).take((rng.zipf(1.3, n) - 1) % count)

    return pa.table(
        {
            "id": np.arange(first, first + n),
            "time": rng.integers(1_600_000_000, 1_700_000_000, n).astype("datetime64[s]"),
            "age": rng.integers(18, 90, n),
            "visits": rng.poisson(3, n),
            "price": pa.array(rng.lognormal(3, 1, n).round(2), mask=rng.random(n) < 0.02),
            **{f"sensor_{each}": rng.normal(size=n).round(5) for each in range(6)},
            "country": words("country", 40),
            "product": words("product", 5000),
            "channel": words("channel", 4),
            "label": words("class", 3),
        }
    )


def numbers(rng: np.random.Generator, first: int, n: int) -> pa.Table:
    columns = {f"x{each}": rng.normal(size=n).round(6) for each in range(50)}
    return pa.table({**columns, "label": rng.integers(0, 10, n)})


def write(path: Path, table: str, size: float) -> None:
    rng, rows = np.random.default_rng(0), 0
    with path.open("wb") as file:
        while file.tell() < size:
            options = pa.csv.WriteOptions(include_header=not rows, quoting_style="none")
            pa.csv.write_csv({"mixed": mixed, "numbers": numbers}[table](rng, rows, ROWS_PER_WRITE), file, options)
            rows += ROWS_PER_WRITE


def with_pyarrow(path: Path) -> dict[str, float]:
    start = time.perf_counter()
    pa.csv.read_csv(path)
    return {"pyarrow": time.perf_counter() - start, "pyarrow peak GiB": peak_gib()}


def with_decoct(path: Path) -> dict[str, float]:
    options, start = Options(method="bdc", label="label"), time.perf_counter()
    source = open_source(path, None, options)
    preparation = fit_preparation(source, np.arange(source.rows), options, np.random.default_rng(0))
    fitted = time.perf_counter() - start
    for block in blocks(source.rows, preparation.width, CELLS_PER_BLOCK):
        preparation.apply(source.take(block))
    return {"read and fitted": fitted, "prepared": time.perf_counter() - start, "decoct peak GiB": peak_gib()}


def peak_gib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--table", choices=["mixed", "numbers"], default="mixed")
    parser.add_argument("--folder", type=Path, help="keep the file here, and reuse it")
    arguments = parser.parse_args()
    figures: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(arguments.folder or scratch, f"{arguments.table}-{arguments.gigabytes:g}.csv")
        if not path.exists():
            write(path, arguments.table, arguments.gigabytes * 1e9)
        for reader in (with_pyarrow, with_decoct):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                for result in process.map(reader, [path] * arguments.rounds):
                    for name, value in result.items():
                        figures.setdefault(name, []).append(value)
    best = {name: min(values) for name, values in figures.items()}
    for name, value in best.items():
        print(f"{name:<18}{value:6.2f}" + ("" if "GiB" in name else f" s  {value / best['pyarrow']:.2f} x pyarrow"))


if __name__ == "__main__":
    main()
