"""decoct, through its public Python interface."""

import time
from dataclasses import replace

import numpy as np
from found import Found

import decoct


def warm_up(options):
    """A tiny job, since decoct imports much of what it needs on first use."""
    images = np.random.default_rng(0).integers(256, size=(40, 8, 8), dtype=np.uint8)
    encoder = "pretrained" if options.get("encoder") == "pretrained" else "linear"
    tiny = {"method": options["method"], "encoder": encoder, "m": 4, "p": 4, "holdout": 0.5, "effort": "low"}
    assert decoct.distill(images, np.arange(len(images)) % 2, **tiny).report


def in_memory(x, y=None, **options):
    return _found(decoct.distill(x, y, **options))


def saved(path, folder, **options):
    """From a file to every artifact. It logs the stages, so that a case that runs out of time says where."""
    began, starts = time.perf_counter(), {}

    def log(progress):
        starts.setdefault(progress.stage, time.perf_counter() - began)
        stages = ", ".join(f"{name} from {start:.1f} s" for name, start in starts.items())
        print(f"{progress.fraction:.0%} done; {stages}", flush=True)

    result = decoct.distill(path, progress=log, **options)
    distilled = time.perf_counter()
    result.save(folder)
    found = _found(result)
    return replace(found, stages=found.stages | {"save": time.perf_counter() - distilled})


def _found(result):
    size, stages = result.diagnostics["bytes"]["output"], result.diagnostics["seconds"]
    if result.options["output"] == "rows":  # they need no encoder or decoder
        return Found(result.decoded, result.decoded.nbytes, result.labels, stages=stages)
    return Found(result.decoded, size, result.labels, None, result.points, result.encode, result.predict, stages)
