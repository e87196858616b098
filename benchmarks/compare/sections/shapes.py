"""Generated data of many shapes, from a file to a saved result, with default options."""

from dataclasses import replace
from statistics import mean
from typing import Any

import numpy as np
from bench import Bench, head, row
from cases import Failed, Outcome, run_tool
from generated import LABEL, Generated, bent, colour_images, mixed_table, photographs, word_counts

BDC, LD, FEW = {"method": "bdc"}, {"method": "ld"}, {"m": 40}
LONG, TEN_TIMES = "500,000 x 128, .npy", "5,000,000 x 128, .npy"
# The title, the data, and the options of each job on it.
SHAPES: list[tuple[str, Generated, list[dict[str, Any]]]] = [
    ("1,000 x 16", Generated("small.npz", 1000, bent(16)), [BDC, LD]),
    (LONG, Generated("long.npy", 500_000, bent(128)), [BDC]),
    (TEN_TIMES, Generated("long.npy", 5_000_000, bent(128)), [BDC]),
    ("5,000,000 x 128, Parquet", Generated("long.parquet", 5_000_000, bent(128)), [BDC]),
    ("5,000 x 20,000", Generated("wide.npz", 5000, bent(20_000), test_rows=1000), [BDC, LD]),
    ("1,000,000 mixed rows, CSV", Generated("mixed.csv", 1_000_000, mixed_table), [LD | {"label": LABEL}]),
    ("20,000 colour images", Generated("colour.npz", 20_000, colour_images, test_rows=3000), [BDC, LD]),
    ("1,000 images of 224 x 224", Generated("photos.npz", 1000, photographs, test_rows=300), [BDC | FEW, LD | FEW]),
    ("10,000 x 200,000, sparse", Generated("words.svm", 10_000, word_counts(200_000), test_rows=1000), [LD | FEW]),
    ("10,000 x 1,000,000, sparse", Generated("more.svm", 10_000, word_counts(10**6), test_rows=1000), [LD | FEW]),
    ("100,000 x 64, m = 5,000", Generated("many.npz", 100_000, bent(64)), [BDC | {"m": 5000}, LD | {"m": 5000}]),
    ("100,000 x 64, 1,000 classes", Generated("classes.npz", 100_000, bent(64, 1000)), [BDC, LD]),
]
RANDOM_POINTS, MOST_DRAWS = 1000, 4  # random sets are averaged until they hold this many rows, as small ones vary a lot
QUICK_ROWS, QUICK_OPTIONS = 1000, {"m": 100, "effort": "low"}


def run(bench: Bench) -> None:
    head("Data", "Method", "m x p", "Seconds", "Clocks", "GiB", "kB out", "Quality", "Random rows", "Slowest stages")
    seconds = {}
    for title, data, jobs in SHAPES:
        if bench.quick:
            data = replace(data, rows=max(QUICK_ROWS, data.rows // 1000), test_rows=QUICK_ROWS)
            data = replace(data, draw=bent(64, 50)) if data.name == "classes.npz" else data
        for options in (each for each in jobs if bench.wants(f"{title} {each['method']}")):
            method, options = options["method"], options | (QUICK_OPTIONS if bench.quick else {})
            try:
                outcome = run_tool(bench, "with_decoct.saved", data.file(bench.inputs), options, by_path=True)
            except Failed as failure:
                row(title, method.upper(), *[""] * 7, failure)
                continue
            seconds[title] = outcome.seconds
            stages = sorted(outcome.stages.items(), key=lambda each: -each[1])[:3]
            row(
                *(title, method.upper(), "{:,} x {:,}".format(*outcome.array("points").shape)),
                *(*bench.times(outcome.seconds), outcome.gib, outcome.kb, *_quality(outcome, data, method)),
                ", ".join(f"{name} {value:.1f}" for name, value in stages),
            )
    if {LONG, TEN_TIMES} <= set(seconds):
        print(f"\nTen times the rows take {seconds[TEN_TIMES] / seconds[LONG]:.1f} times as long.")


def _quality(outcome: Outcome, data: Generated, method: str) -> tuple[str, str]:
    """The result's figure, and that of as many random rows: the test DMMD for BDC, and the accuracy for LD."""
    examiner, rows = data.examiner(), outcome.rows
    randoms = [data.random_rows(len(rows), repeat) for repeat in range(min(MOST_DRAWS, 1 + RANDOM_POINTS // len(rows)))]
    if method == "bdc":
        return f"{examiner.dmmd(np.asarray(rows)):.4f}", f"{mean(examiner.dmmd(x) for x, _ in randoms):.4f}"
    ours, random = examiner.learnt(rows, outcome.array("labels")), mean(examiner.learnt(*each) for each in randoms)
    return f"{ours:.1f}%", f"{random:.1f}%"
