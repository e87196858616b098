"""What evaluation and the report add, the rate of kernel sums, and what fitting to a sample costs."""

from functools import partial
from itertools import product
from statistics import mean
from unittest.mock import patch

import torch
from bench import Bench, best_of, head, row
from generated import Generated, bent

import decoct
from decoct.job.memory import WORKING_ROWS
from decoct.numerics.kernels.radial import Gaussian
from decoct.numerics.kernels.sums import kernel_sums

MATMUL_SIDES = (1024, 2048, 4096)  # the best of these is the machine's rate
SUM_ROWS = 16_384
SAMPLE_ROWS, SAMPLE_TEST_ROWS, SAMPLE_SEEDS = 500_000, 40_000, 3


def overheads(bench: Bench) -> None:
    x, y = bench.fashion["x"], bench.fashion["y"]
    jobs = {
        "BDC, m = 256, p = 32": partial(decoct.distill, x, method="bdc", m=256, p=32, encoder="linear"),
        "The same with labels": partial(decoct.distill, x, y, method="bdc", m=256, p=32, encoder="linear"),
        "LD, 10 per class, p = 128": partial(decoct.distill, x, y, method="ld", ipc=10, p=128, encoder="linear"),
    }
    assert decoct.distill(x[:400], y[:400], method="ld", ipc=1, p=4, effort="low").report  # loads what is imported late
    head("Fashion-MNIST", "The job, s", "evaluate, s", "The report, s", "Added, as a share of the job")
    for title in filter(bench.wants, jobs):
        result = jobs[title]()
        stages = dict(result.diagnostics["seconds"])
        evaluate, report = stages.pop("evaluate", 0), best_of(1, partial(getattr, result, "report"))
        own = sum(stages.values())
        row(title, f"{own:.2f}", f"{evaluate:.2f}", f"{report:.2f}", f"{(evaluate + report) / own:.0%}")


def kernels(bench: Bench) -> None:
    """Only the product of the rows counts as work: 2 n² d operations."""

    def matmul_rate(side: int) -> float:
        a, b, out = torch.randn(3, side, side)
        return 2 * side**3 / best_of(3, lambda: torch.mm(a, b, out=out))

    machine = max(map(matmul_rate, MATMUL_SIDES[: 1 if bench.quick else None]))
    count = 1024 if bench.quick else SUM_ROWS
    head("Columns", "Kernel sums, GFLOP/s", "float32 matmul, GFLOP/s", "Share")
    for width in (128, 784):
        a, b = torch.randn(2, count, width)
        seconds = best_of(3, partial(kernel_sums, Gaussian([(2 * width) ** 0.5]), a, b, torch.ones(count)))
        rate = 2 * count**2 * width / seconds
        row(width, f"{rate / 1e9:.0f}", f"{machine / 1e9:.0f}", f"{rate / machine:.0%}")


def sample(bench: Bench) -> None:
    """Normal effort on its sample of the rows, the same on all of them, and high effort, which also fits for longer."""
    shrink = 250 if bench.quick else 1
    data = Generated("sampled.npz", SAMPLE_ROWS // shrink, bent(128), SAMPLE_TEST_ROWS // shrink)
    file, examiner = data.file(bench.inputs), data.examiner()
    settings = [("normal", WORKING_ROWS["normal"]), ("normal", data.rows), ("high", data.rows)]
    head("Method", "Effort", "Rows fitted to", "Seconds", "Test DMMD or accuracy, for each seed")
    for method, (effort, rows) in product(filter(bench.wants, ("bdc", "ld")), settings):
        job = partial(decoct.distill, file, method=method, effort=effort, m=100, holdout=0, evaluate=False)
        with patch.dict(WORKING_ROWS, {effort: rows}):
            results = [job(seed=seed) for seed in range(SAMPLE_SEEDS)]
        if method == "bdc":
            figures = [f"{examiner.dmmd(each.decoded):.4f}" for each in results]
        else:
            figures = [f"{examiner.accuracy(each.predict(examiner.rows)):.1f}%" for each in results]
        seconds = mean(sum(each.diagnostics["seconds"].values()) for each in results)
        row(method.upper(), effort, f"{min(rows, data.rows):,}", f"{seconds:.1f}", ", ".join(figures))
