"""Datasets and jobs as one owner sees them: adding, finding, listing, cancelling and deleting."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar, cast

from sqlalchemy import ColumnElement, Select, func, or_, select, update
from sqlalchemy.orm import Session

from decoct_worker.database import Database, Now
from decoct_worker.failures import Refusal
from decoct_worker.records import DatasetRecord, JobRecord, Owned
from decoct_worker.settings import Settings
from decoct_worker.status import ACTIVE
from decoct_worker.tallies import tally
from decoct_worker.turns import JOBS_WITH_PLACES

R = TypeVar("R", bound=Owned)

_NOUNS: dict[type[Owned], str] = {DatasetRecord: "dataset", JobRecord: "job"}


class Store:
    """Changes that check one row against others hold the owner's lock, so that no cap or reference is raced."""

    def __init__(self, database: Database, settings: Settings, owner: str) -> None:
        self._database, self._settings, self._owner = database, settings, owner
        self._capped = bool(settings.api_keys)

    def get(self, kind: type[R], id: str) -> R:
        with self._database.session() as session:
            return self._get(session, kind, id)

    def own(self, kind: type[R], id: str, found: R | None) -> R:
        """What was found under `id`. Another owner's is refused just as if there were none."""
        if found is None or found.owner != self._owner:
            raise Refusal("not_found", f"There is no {_NOUNS[kind]} {id!r:.80}.")
        return found

    def page(self, kind: type[R], after: str | None, limit: int, **equal: str | None) -> tuple[list[R], str | None]:
        """Up to `limit` records, newest first, and the cursor for those that follow. A filter of None is no filter."""
        given = [getattr(kind, name) == value for name, value in equal.items() if value is not None]
        query = _all(kind).where(kind.owner == self._owner, *given).order_by(kind.id.desc()).limit(limit + 1)
        with self._database.session() as session:
            records = list(session.scalars(query if after is None else query.where(kind.id < after)))
        return records[:limit], records[limit - 1].id if len(records) > limit else None

    def earlier(self, kind: type[R], idempotency_key: str | None, fingerprint: str | None = None) -> R | None:
        """What an earlier request with this key made."""
        with self._database.session() as session:
            return self._earlier(session, kind, idempotency_key, fingerprint)

    def add(self, record: R) -> R:
        """Commits `record` and returns it, unless its request is a repeat: then returns the earlier one."""
        record.owner = self._owner
        with self._database.locked(self._owner) as session:
            if earlier := self._earlier(session, type(record), record.idempotency_key, record.fingerprint):
                return earlier
            # A job's artifacts have no size yet, so it needs only some room.
            if self._capped and room(session, self._settings, self._owner) < (record.size or 1):
                raise over_quota(self._settings)
            if isinstance(record, JobRecord):
                self._admit(session, record)
            session.add(record)
            session.flush()
            session.expunge(record)
            return self._get(session, type(record), record.id)  # a job now has its place

    def reread(self, id: str, read_options: dict[str, Any], summary: dict[str, Any]) -> DatasetRecord:
        """A job has its own copy of its dataset's options, but reads a test set's when it starts."""
        with self._database.locked(self._owner) as session:
            record = self._get(session, DatasetRecord, id)
            testing = select(JobRecord.id).where(JobRecord.status.in_(ACTIVE), JobRecord.test_dataset_id == id)
            if user := session.scalar(testing.limit(1)):
                raise Refusal("dataset_in_use", f"Job {user} still tests on this dataset. Wait for it, or cancel it.")
            record.read_options, record.summary = read_options, summary
        return record

    def cancel(self, id: str) -> JobRecord:
        """The status is also the flag that the job's worker watches."""
        job = self.get(JobRecord, id)
        with self._database.session() as session:
            active = update(JobRecord).where(JobRecord.id == job.id, JobRecord.status.in_(ACTIVE))
            if session.scalar(active.values(status="cancelled", finished_at=Now()).returning(JobRecord.id)):
                tally(self._database, [("finished", "cancelled", 0)])
        job = self.get(JobRecord, id)
        if job.status != "cancelled":
            raise Refusal("job_finished", f"Job {id} has already {job.status}.")
        return job

    def delete(self, kind: type[Owned], id: str) -> None:
        """Deletes the row alone."""
        with self._database.locked(self._owner) as session:
            record, noun = self._get(session, kind, id), _NOUNS[kind]
            if isinstance(record, JobRecord) and record.status in ACTIVE:
                raise Refusal("job_active", f"Job {id} is {record.status}. Cancel it first.")
            if user := session.scalar(select(JobRecord.id).where(JobRecord.status.in_(ACTIVE), uses(id)).limit(1)):
                raise Refusal(f"{noun}_in_use", f"Job {user} still needs this {noun}. Wait for it, or cancel it.")
            session.delete(record)

    def _get(self, session: Session, kind: type[R], id: str) -> R:
        return self.own(kind, id, find(session, kind, [id]).get(id))

    def _earlier(self, session: Session, kind: type[R], key: str | None, fingerprint: str | None) -> R | None:
        if key is None:
            return None
        record = session.scalar(_all(kind).where(kind.owner == self._owner, kind.idempotency_key == key))
        if record and fingerprint not in (None, record.fingerprint):
            raise Refusal("idempotency_mismatch", f"Idempotency-Key {key!r} was used for another request.")
        return record

    def _admit(self, session: Session, job: JobRecord) -> None:
        for kind, id in job.inputs():
            self._get(session, kind, id)  # it may have been deleted since the request was checked
        active = select(func.count()).where(JobRecord.owner == self._owner, JobRecord.status.in_(ACTIVE))
        if self._capped and (count := session.execute(active).scalar_one()) >= self._settings.key_jobs:
            raise Refusal("job_quota", f"This key has {count} unfinished jobs, the most allowed. Wait, or cancel some.")


def find(session: Session, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
    """The records of any owner that have these ids."""
    possible = [id for id in ids if re.fullmatch("[0-9a-f]{32}", id)]  # PostgreSQL would raise on a NUL
    return {record.id: record for record in session.scalars(_all(kind).where(kind.id.in_(possible)))}


def uses(id: str | ColumnElement[str]) -> ColumnElement[bool]:
    """Holds for the jobs that read the dataset or job `id`."""
    inputs = JobRecord.dataset_id, JobRecord.test_dataset_id, JobRecord.encoder_from, JobRecord.previous
    return or_(*(each == id for each in inputs))


def room(session: Session, settings: Settings, owner: str) -> int:
    """What the owner's stored bytes leave of the cap."""
    sizes = (session.scalar(select(func.sum(kind.size)).filter_by(owner=owner)) for kind in _NOUNS)
    return settings.key_bytes - sum(int(size or 0) for size in sizes)


def over_quota(settings: Settings, arriving: int = 0) -> Refusal:
    wait = f" Its other uploads in progress take up {arriving:,} of them." if arriving else ""
    detail = f"This key may store {settings.key_bytes:,} bytes in all.{wait} Delete some datasets or jobs."
    return Refusal("storage_quota", detail)


def _all(kind: type[R]) -> Select[R]:
    return cast(Select[R], JOBS_WITH_PLACES) if issubclass(kind, JobRecord) else select(kind)
