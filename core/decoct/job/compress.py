"""Compress: let the method fit the points, at the size that was given or that `keep` or `budget` finds."""

from dataclasses import replace

from decoct.job.budget import within_budget
from decoct.job.download import as_download
from decoct.job.keep import smallest_that_keeps
from decoct.job.record import Download, Job
from decoct.methods import METHODS
from decoct.methods.contract import Distilled
from decoct.progress import Tick


def compress(job: Job, tick: Tick) -> None:
    options, job.m_curve = job.options, []
    if options.keep is not None:
        job.download, job.m_curve = smallest_that_keeps(job, options.keep, _download, tick)
    elif options.budget is not None:
        job.download = within_budget(job, options.budget, _fit, tick)
    else:
        job.download = _download(job, job.problem.counts, tick)


def _fit(job: Job, counts: list[int], tick: Tick) -> Distilled:
    return METHODS[job.options.method].distil(replace(job.problem, counts=counts), tick)


def _download(job: Job, counts: list[int], tick: Tick) -> Download:
    return as_download(job, _fit(job, counts, tick), job.precision)
