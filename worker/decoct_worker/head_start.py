"""A job that leaves its device open goes to an idle GPU worker before a CPU worker."""

import time

from sqlalchemy import select

from decoct_worker.backend import Backend
from decoct_worker.records import JobRecord
from decoct_worker.turns import next_in

HEAD_START_SECONDS = 2.0  # a GPU worker that takes longer has died, or is warming up a new child
LOOK_SECONDS = 0.05


def let_gpus_go_first(backend: Backend) -> None:
    """Returns once the next job in `any` is one for a CPU worker, or there is none."""
    offered, deadline = None, 0.0
    while backend.roster.has_idle("cuda") and (job := _next_job(backend)) and job.options.get("device") != "cpu":
        if job.id != offered:
            offered, deadline = job.id, time.monotonic() + HEAD_START_SECONDS
            backend.broker.wake("any", among="cuda")
        elif time.monotonic() > deadline:
            return
        time.sleep(LOOK_SECONDS)


def _next_job(backend: Backend) -> JobRecord | None:
    with backend.database.session() as session:
        return session.scalar(select(JobRecord).where(JobRecord.id == next_in("any").scalar_subquery()))
