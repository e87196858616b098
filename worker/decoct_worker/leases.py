"""A worker's hold on a job. Each change is one UPDATE that names the run, so a stale worker's writes match no row."""

import logging
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, select, true, update

from decoct_worker.database import Database, Now
from decoct_worker.failures import Failure
from decoct_worker.records import JobRecord, Queue
from decoct_worker.settings import Settings
from decoct_worker.tallies import tally
from decoct_worker.turns import next_in, take_turn

log = logging.getLogger(__name__)

WORKER_LOST = Failure(code="worker_lost", detail="The job's worker stopped answering.", retry=True)
_QUEUED = {"status": "queued", "lease_until": None, "stage": None, "fraction": 0.0}


class Leases:
    """Each method that returns a bool says whether the run still held the job."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._deadline = Now() + settings.lease_seconds

    def claim(self, queue: Queue, worker_id: str | None = None) -> JobRecord | None:
        """Starts a run of the next job in `queue`."""
        first = next_in(queue).with_for_update(skip_locked=True).scalar_subquery()
        start = update(JobRecord).where(JobRecord.id == first, JobRecord.status == "queued")
        start = start.values(
            status="running",
            worker_id=worker_id,
            run=JobRecord.run + 1,
            attempts=JobRecord.attempts + 1,
            lease_until=self._deadline,
            started_at=Now(),
        )
        with self._database.session() as session:
            job = session.scalar(start.returning(JobRecord))
        if job is not None:
            take_turn(self._database, job)
            _log("job started", job, attempt=job.attempts)
            if job.run == 1 and job.started_at is not None:
                tally(self._database, [("wait", job.queue, job.started_at - job.created_at)])
        return job

    def renew(self, job: JobRecord, stage: str | None, fraction: float) -> bool:
        return self._write(job, {"lease_until": self._deadline, "stage": stage, "fraction": fraction})

    def succeed(
        self, job: JobRecord, diagnostics: dict[str, Any], artifacts: list[dict[str, Any]], seconds: dict[str, float]
    ) -> bool:
        result = {"diagnostics": diagnostics, "artifacts": artifacts, "size": sum(each["size"] for each in artifacts)}
        if held := self._write(job, {"status": "succeeded", "finished_at": Now(), "fraction": 1.0, **result}):
            _log("job succeeded", job, seconds=seconds)
            tally(self._database, [("finished", "succeeded", 0), *(("stage", *each) for each in seconds.items())])
        return held

    def fail(self, job: JobRecord, failure: Failure, only_if: ColumnElement[bool] | None = None) -> bool:
        """Queues the job again if that may help and an attempt is left, and otherwise ends it."""
        if failure.retry and job.attempts < self._settings.attempts:
            if held := self._write(job, _QUEUED, only_if):
                _log("job queued again", job, logging.WARNING, **failure.model_dump(exclude={"retry"}))
                tally(self._database, [("retry", failure.code, 0)])
            return held
        detail = f"{failure.detail} The job was tried {job.attempts} times." if failure.retry else failure.detail
        error = {"code": failure.code, "detail": detail}
        if held := self._write(job, {"status": "failed", "finished_at": Now(), "error": error}, only_if):
            _log("job failed", job, logging.ERROR if failure.trace else logging.INFO, **error, trace=failure.trace)
            tally(self._database, [("finished", "failed", 0), ("failure", failure.code, 0)])
        return held

    def hand_back(self, job: JobRecord) -> bool:
        """Queues the job again without using up an attempt."""
        if held := self._write(job, {**_QUEUED, "attempts": JobRecord.attempts - 1}):
            _log("job handed back", job)
        return held

    def expire(self, everything: bool = False) -> Sequence[JobRecord]:
        """Takes jobs from the workers whose leases have run out, or from all workers, and returns those jobs."""
        late = true() if everything else JobRecord.lease_until < Now()
        with self._database.session() as session:
            jobs = session.scalars(select(JobRecord).where(JobRecord.status == "running", late)).all()
        return [job for job in jobs if self.fail(job, WORKER_LOST, only_if=late)]

    def _write(self, job: JobRecord, values: dict[str, Any], only_if: ColumnElement[bool] | None = None) -> bool:
        change = update(JobRecord).filter_by(id=job.id, run=job.run, status="running").values(values)
        with self._database.engine.connect() as connection:
            return connection.execute(change if only_if is None else change.where(only_if)).rowcount == 1


def _log(event: str, job: JobRecord, level: int = logging.INFO, **fields: Any) -> None:
    log.log(level, event, extra={"job_id": job.id, "run": job.run, **fields})
