"""distill(): read, prepare, encode, compress, measure, evaluate."""

from collections.abc import Callable
from typing import Any

import torch

from decoct.data.limits import Limits
from decoct.evaluation.verdict import judge
from decoct.job.compress import compress
from decoct.job.encode import encode
from decoct.job.evaluate import evaluate
from decoct.job.measure import measure
from decoct.job.prepare import prepare
from decoct.job.read import read
from decoct.job.record import Job
from decoct.numerics.devices import explaining_a_full_card
from decoct.numerics.exactness import exact_arithmetic
from decoct.numerics.threads import within_cores
from decoct.progress import Progress, Stages
from decoct.result.result import Result


# The caller may be inside no_grad or inference_mode, and the job needs gradients of its own.
@torch.inference_mode(False)
@torch.enable_grad()
@exact_arithmetic()
@within_cores()
@explaining_a_full_card()
def distill(
    x: Any,
    y: Any = None,
    *,
    test: Any = None,
    test_options: dict[str, Any] | None = None,
    progress: Callable[[Progress], None] | None = None,
    limits: Limits | None = None,
    **options: Any,
) -> Result:
    """Distils `x` (an array, a tensor, a DataFrame, a list of texts or a path) into a small set of points.

    `y` holds the labels, unless `x` does. The keywords are the fields of `Options`; `kernel` may also be a gpytorch
    kernel, `weight` an array, and `encoder_from` or `previous` a `Result`. `test` is a second data set, or (x, y) or
    (x, y, weights), to measure on in place of held-out rows, and `test_options` are its own read options. `progress`
    is called many times a second, and raises `Cancelled` to stop the job.
    """
    job, stage = Job(options, test, test_options, limits), Stages(progress)
    with stage("read"):
        read(job, x, y)
    with stage("prepare") as tick:
        prepare(job, tick)
    with stage("encode") as tick:
        encode(job, tick)
    with stage("compress") as tick:
        compress(job, tick)
    with stage("measure") as tick:
        measure(job, tick)
    if job.options.evaluate and (job.task.outputs or job.vectoriser.preparation.is_table):
        with stage("evaluate") as tick:
            evaluate(job, tick)
    job.result.diagnostics |= {"seconds": stage.seconds, **judge(job.result.diagnostics, job.result.options)}
    stage.finish()
    return job.result
