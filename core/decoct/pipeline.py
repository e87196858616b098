"""distill(): read, prepare, encode, compress, measure, evaluate."""

from collections.abc import Callable
from typing import Any

import torch

from decoct.data import Limits
from decoct.evaluation.report.verdict import verdict
from decoct.progress import Progress, Stages
from decoct.result import Result
from decoct.stages.compress import compress
from decoct.stages.encode import encode
from decoct.stages.evaluate import evaluate
from decoct.stages.measure import measure
from decoct.stages.prepare import prepare
from decoct.stages.read import read
from decoct.stages.request import understand


# The caller may be inside no_grad or inference_mode, and the job needs gradients of its own.
@torch.inference_mode(False)
@torch.enable_grad()
def distill(
    x: Any,
    y: Any = None,
    *,
    test: Any = None,
    progress: Callable[[Progress], None] | None = None,
    limits: Limits | None = None,
    **options: Any,
) -> Result:
    """Distils `x` (an array, a tensor, a DataFrame, a list of texts or a path) into a small set of points.

    `y` holds the labels, unless `x` does. The keywords are the fields of `Options`; `kernel` may also be a gpytorch
    kernel, and `encoder_from` a `Result`. `test` is a second data set, or a pair (x, y), to measure on in place of
    held-out rows. `progress` is called many times a second, and raises `Cancelled` to stop the job.
    """
    request, stage = understand(options, test, limits), Stages(progress)
    with stage("read"):
        dataset = read(x, y, request)
    with stage("prepare") as tick:
        prepared = prepare(dataset, tick)
    with stage("encode") as tick:
        encoded = encode(prepared, tick)
    with stage("compress") as tick:
        compressed = compress(encoded, tick)
    with stage("measure") as tick:
        result, unseen = measure(compressed, tick)
    if request.options.evaluate and dataset.task is not None:
        with stage("evaluate") as tick:
            evaluate(compressed, result, unseen, tick)
    result.diagnostics |= {"seconds": stage.seconds, "verdict": verdict(result.diagnostics)}
    stage.finish()
    return result
