"""The tables. They are the service's one record: a file or a message counts only while a row points to it."""

import secrets
import time
from typing import Any, Literal

from sqlalchemy import JSON, BigInteger, Double, Index, String, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, query_expression

from decoct_worker.database import Now
from decoct_worker.status import Status

Queue = Literal["any", "cuda"]
"""Every worker serves `any`; only GPU workers serve `cuda`."""

Device = Literal["cpu", "cuda"]


def new_id() -> str:
    """32 hex digits that sort by time, so that an id is also a cursor for paging."""
    return f"{time.time_ns():016x}{secrets.token_hex(8)}"


class Record(DeclarativeBase):
    type_annotation_map = {  # noqa: RUF012
        int: BigInteger,
        float: Double,
        dict[str, Any]: JSON(none_as_null=True),
        list[dict[str, Any]]: JSON,
        Status: String,
        Queue: String,
        Device: String,
    }


class Owned(Record):
    """What one API key made, and it alone sees."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    owner: Mapped[str]
    size: Mapped[int] = mapped_column(default=0)  # stored bytes
    idempotency_key: Mapped[str | None]
    fingerprint: Mapped[str]  # of the request, to tell a repeat from a reused key
    created_at: Mapped[float] = mapped_column(default=Now())


class DatasetRecord(Owned):
    __tablename__ = "datasets"
    __table_args__ = (UniqueConstraint("owner", "idempotency_key"), Index("datasets_by_owner", "owner", "id"))

    name: Mapped[str]
    sha256: Mapped[str]
    read_options: Mapped[dict[str, Any]]
    summary: Mapped[dict[str, Any]]
    source: Mapped[dict[str, Any] | None]  # a `BucketSource`, if it was registered and so has no stored file

    @property
    def prefix(self) -> str:
        """Where its file is stored."""
        return f"datasets/{self.id}"

    @property
    def key(self) -> str:
        return f"{self.prefix}/data"


class JobRecord(Owned):
    __tablename__ = "jobs"
    __table_args__ = (
        UniqueConstraint("owner", "idempotency_key"),
        Index("jobs_by_owner", "owner", "id"),
        Index("jobs_by_status", "status", "id"),
        Index("jobs_by_dataset", "dataset_id", "id"),
    )

    dataset_id: Mapped[str]
    test_dataset_id: Mapped[str | None]
    encoder_from: Mapped[str | None]
    previous: Mapped[str | None]
    options: Mapped[dict[str, Any]]
    queue: Mapped[Queue] = mapped_column(default="any")

    status: Mapped[Status] = mapped_column(default="queued")
    run: Mapped[int] = mapped_column(default=0)  # counts claims and never falls; each write of a worker names its run
    attempts: Mapped[int] = mapped_column(default=0)  # the runs that were not handed back
    place: Mapped[int | None] = query_expression()  # while it is queued; not stored, see `turns`
    worker_id: Mapped[str | None]  # of its latest run
    lease_until: Mapped[float | None]
    stage: Mapped[str | None]
    fraction: Mapped[float] = mapped_column(default=0.0)

    diagnostics: Mapped[dict[str, Any] | None]
    artifacts: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    error: Mapped[dict[str, Any] | None]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]

    @property
    def prefix(self) -> str:
        """Where its latest run stores artifacts. An earlier run that still lives writes elsewhere."""
        return f"jobs/{self.id}/{self.run}"

    def inputs(self) -> list[tuple[type[Owned], str]]:
        """The records that it reads."""
        kinds = (DatasetRecord, DatasetRecord, JobRecord, JobRecord)
        ids = (self.dataset_id, self.test_dataset_id, self.encoder_from, self.previous)
        return [(kind, id) for kind, id in zip(kinds, ids, strict=True) if id is not None]


class WorkerRecord(Record):
    """A warm worker, for as long as it keeps renewing its row."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    host: Mapped[str]
    device: Mapped[Device]
    memory_bytes: Mapped[int]  # what one job may use
    lease_until: Mapped[float]


class TurnRecord(Record):
    """When an owner last had a job taken from a queue. Kept apart from the jobs, since those get deleted."""

    __tablename__ = "turns"

    queue: Mapped[Queue] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int]  # a later turn has a higher one


class ReservationRecord(Record):
    """An upload in progress, for as long as its API process keeps renewing the row."""

    __tablename__ = "reservations"

    id: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str]
    size: Mapped[int]
    idempotency_key: Mapped[str | None]
    lease_until: Mapped[float]


class TallyRecord(Record):
    """One bucket of a metric. Kept here because workers share nothing else, and because jobs get deleted."""

    __tablename__ = "tallies"

    metric: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str] = mapped_column(primary_key=True)
    bucket: Mapped[int] = mapped_column(primary_key=True)
    count: Mapped[int]
    seconds: Mapped[float]
