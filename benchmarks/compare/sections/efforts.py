"""The supervised encoder at each effort, scored by the LD paper's wide network."""

import time

import torch
from bench import Bench, head, row
from quality import Examiner

import decoct
from decoct.learners.network import wide_network


def run(bench: Bench) -> None:
    data = bench.fashion
    examiner = Examiner(data["x_test"], data["y_test"])
    head("`effort`", "Seconds", "Clocks", "Accuracy", "kB out")
    for effort in filter(bench.wants, ("normal", "high")):
        began, count = time.perf_counter(), 100 if bench.quick else None
        options = {"method": "ld", "ipc": 2 if bench.quick else 10, "encoder": "supervised", "effort": effort}
        result = decoct.distill(data["x"][:count], data["y"][:count], evaluate=False, **options)
        seconds = time.perf_counter() - began
        arrays = result.points, result.soft_labels, result.encode(examiner.rows)
        outputs = wide_network(*(torch.tensor(each, dtype=torch.float32) for each in arrays), seed=0)
        accuracy = examiner.accuracy(result.classes[outputs.argmax(1).numpy()])
        kilobytes = result.diagnostics["bytes"]["output"] / 1e3
        row(f"`{effort}`", *bench.times(seconds), f"{accuracy:.1f}%", f"{kilobytes:,.0f}")
