"""Which workers are alive and warm."""

import socket
from collections.abc import Sequence

from sqlalchemy import delete, exists, select, true

from decoct_worker.database import Database, Now
from decoct_worker.records import Device, JobRecord, WorkerRecord
from decoct_worker.settings import Settings


class Roster:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._deadline = database, Now() + settings.lease_seconds

    def renew(self, id: str, device: Device, memory_bytes: int) -> None:
        row = {"id": id, "host": socket.gethostname(), "device": device, "memory_bytes": memory_bytes}
        insert = self._database.upsert(WorkerRecord).values(lease_until=self._deadline, **row)
        with self._database.session() as session:
            session.execute(insert.on_conflict_do_update(index_elements=["id"], set_={"lease_until": self._deadline}))

    def leave(self, id: str) -> None:
        with self._database.session() as session:
            session.execute(delete(WorkerRecord).filter_by(id=id))

    def alive(self) -> Sequence[WorkerRecord]:
        with self._database.session() as session:
            return session.scalars(select(WorkerRecord).where(WorkerRecord.lease_until > Now())).all()

    def has_idle(self, device: Device) -> bool:
        busy = exists().where(JobRecord.status == "running", JobRecord.worker_id == WorkerRecord.id)
        idle = exists().where(WorkerRecord.device == device, WorkerRecord.lease_until > Now(), ~busy)
        with self._database.session() as session:
            return bool(session.scalar(select(idle)))

    def expire(self, everything: bool = False) -> None:
        with self._database.engine.connect() as connection:
            connection.execute(delete(WorkerRecord).where(true() if everything else WorkerRecord.lease_until < Now()))
