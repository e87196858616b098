"""The same jobs on this machine's cores and on its GPU."""

import time

import numpy as np
import torch
from bench import Bench, head, row
from generated import mixed_table
from quality import Examiner

import decoct

IMAGE_JOBS = {
    "BDC, m = 256, p = 32": {"method": "bdc", "m": 256, "p": 32, "encoder": "linear"},
    "BDC, 256 real rows": {"method": "bdc", "m": 256, "output": "rows"},
    "BDC, autoencoder": {"method": "bdc", "m": 256, "p": 16, "encoder": "autoencoder"},
    "LD, 10 per class": {"method": "ld", "ipc": 10, "encoder": "linear"},
    "LD, 200 per class": {"method": "ld", "ipc": 200, "encoder": "linear"},
    "LD, supervised encoder": {"method": "ld", "ipc": 10, "encoder": "supervised"},
}
TABLE_ROWS, WARM_UP_ROWS = 100_000, 4_096


def cases(bench: Bench):
    """Each as its title, rows, labels, options and an examiner."""
    images = bench.fashion
    for title, options in IMAGE_JOBS.items():
        yield title, images["x"], images["y"], options, Examiner(images["x_test"], images["y_test"])
    rng = np.random.default_rng(0)
    table, unseen = (mixed_table(count, rng) for count in (len(images["x"]) if bench.quick else TABLE_ROWS, 10_000))
    for method in ("ld", "bdc"):
        yield f"{method.upper()}, a table, m = 1,000", *table, {"method": method, "m": 1000}, Examiner(*unseen)


def run(bench: Bench) -> None:
    if not torch.cuda.is_available():
        print("\nThere is no CUDA card.")
        return
    print(f"\n{torch.cuda.get_device_name()}, {torch.get_num_threads()} threads, torch {torch.__version__}.")
    head("Job", "CPU seconds", "GPU seconds", "Times faster", "GPU GiB", "CPU accuracy", "GPU accuracy")
    for title, x, y, options, examiner in cases(bench):
        if not bench.wants(title):
            continue
        seconds, accuracies = [], []
        for device in ("cpu", "cuda"):
            given = options | {"device": device, "evaluate": False}
            decoct.distill(x[:WARM_UP_ROWS], y[:WARM_UP_ROWS], effort="low", **given)  # loads the kernels
            torch.cuda.reset_peak_memory_stats()
            began = time.perf_counter()
            result = decoct.distill(x, y, **given)
            seconds.append(time.perf_counter() - began)
            if options["method"] == "ld":
                accuracies.append(examiner.accuracy(result.predict(examiner.rows)))
            else:
                accuracies.append(examiner.learnt(result.decoded, result.labels))
        peak = torch.cuda.max_memory_allocated() / 2**30
        times = (f"{each:.2f}" for each in seconds)
        row(title, *times, f"{seconds[0] / seconds[1]:.1f}", f"{peak:.2f}", *(f"{each:.1f}" for each in accuracies))
