"""Puts right what faults leave behind. Every process runs this, and any number may at once."""

import logging
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import exists, func, select
from sqlalchemy.orm import load_only

from decoct_worker.backend import Backend
from decoct_worker.database import Now
from decoct_worker.failures import Refusal
from decoct_worker.records import DatasetRecord, JobRecord
from decoct_worker.scratch import sweep_scratch
from decoct_worker.spare import keep_spare
from decoct_worker.store import uses

log = logging.getLogger(__name__)

STORAGE_SWEEPS = 6  # per `orphan_seconds`; each lists the whole store
RETENTION_BATCH = 200  # per sweep


def sweep_after_restart(backend: Backend) -> None:
    """For a server that knows the last one to be gone, and so need not wait for anything of that one's to run out."""
    sweep_scratch(backend.settings, only_machine=True)
    backend.roster.expire(everything=True)
    backend.reservations.expire(everything=True)
    for job in backend.leases.expire(everything=True):
        backend.broker.wake(job.queue)


def sweep_jobs(backend: Backend) -> None:
    """Requeues the jobs of silent workers, and makes up for lost messages."""
    backend.roster.expire()
    backend.reservations.expire()
    for job in backend.leases.expire():
        backend.broker.wake(job.queue)
    with backend.database.session() as session:
        waiting = select(JobRecord.queue, func.count()).filter_by(status="queued").group_by(JobRecord.queue)
        queues = session.execute(waiting).all()
    for queue, count in queues:
        # A message starts the next job, so a lost one holds up nothing until the others have run out.
        if backend.broker.size(queue) == 0:
            backend.broker.wake(queue, count)
    backend.broker.prune()


def sweep_expired(backend: Backend) -> None:
    """Deletes the jobs that ended before the retention time, and datasets as old that have no job left."""
    if (seconds := backend.settings.retention_seconds) is None:
        return
    old_jobs = select(JobRecord).where(JobRecord.finished_at < Now() - seconds)
    unused = ~exists().where(uses(DatasetRecord.id.expression))
    old_datasets = select(DatasetRecord).where(DatasetRecord.created_at < Now() - seconds, unused)
    for query in (old_jobs, old_datasets):
        with backend.database.session() as session:
            records = session.scalars(query.limit(RETENTION_BATCH)).all()
        for record in records:
            with suppress(Refusal):  # a job still needs it, or another sweeper was first
                backend.delete(record.owner, type(record), record.id)


def sweep_storage(backend: Backend) -> None:
    """Deletes the stored files that no row points to, once they are too old for a row to be on its way."""
    newest = time.time() - backend.settings.orphan_seconds
    old = {
        match[0]
        for folder in ("datasets", "jobs")
        for key, changed in backend.blobs.list(folder)
        if changed < newest and (match := re.match(r"datasets/[0-9a-f]{32}(?=/)|jobs/[0-9a-f]{32}/\d+(?=/)", key))
    }
    # Read after the listing, so that whatever a row pointed to by then is kept.
    with backend.database.session() as session:
        datasets = select(DatasetRecord).options(load_only(DatasetRecord.id))
        jobs = select(JobRecord).options(load_only(JobRecord.run)).where(JobRecord.status.in_(("running", "succeeded")))
        kept = {record.prefix for query in (datasets, jobs) for record in session.scalars(query)}
    for prefix in old - kept:
        backend.blobs.delete(prefix)
        log.info("orphaned files deleted", extra={"prefix": prefix})


def start_sweeping(backend: Backend, stopping: threading.Event, storage: bool) -> None:
    """`storage` adds the sweep of the whole store, which a fleet's many workers need not repeat."""
    settings = backend.settings
    repeat(lambda: sweep_jobs(backend), settings.sweep_seconds, stopping)
    repeat(lambda: sweep_scratch(settings), settings.sweep_seconds, stopping)
    repeat(lambda: keep_spare(settings), settings.sweep_seconds, stopping)
    if storage:
        repeat(lambda: sweep_expired(backend), settings.sweep_seconds, stopping)
        repeat(lambda: sweep_storage(backend), settings.orphan_seconds / STORAGE_SWEEPS, stopping)


def repeat(chore: Callable[[], None], seconds: float, stopping: threading.Event) -> threading.Thread:
    """Does `chore` now and then every `seconds`, on a thread of its own, through any outage."""

    def loop() -> None:
        while not stopping.is_set():
            try:
                chore()
            except Exception as error:
                log.warning("upkeep failed, and will be tried again", extra={"cause": repr(error)})
            stopping.wait(seconds)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    return thread
