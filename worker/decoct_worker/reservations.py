"""Room under an owner's cap for uploads in progress. It is leased, so what a killed process held comes free."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete, select, true, update

from decoct_worker.database import Database, Now
from decoct_worker.failures import OUTAGES
from decoct_worker.records import DatasetRecord, ReservationRecord, new_id
from decoct_worker.settings import Settings
from decoct_worker.store import over_quota, room

Reserve = Callable[[int], None]
"""Takes an upload's size so far, and raises `Refusal` unless there is room for it."""


class Reservations:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._deadline = Now() + settings.lease_seconds
        self._held: dict[str, int] = {}  # by this process: ids and sizes

    @contextmanager
    def for_upload(self, owner: str, idempotency_key: str | None) -> Iterator[Reserve]:
        id = new_id()

        def reserve(size: int) -> None:
            if self._settings.api_keys and size > self._held.get(id, 0):
                self._hold(ReservationRecord(id=id, owner=owner, size=size, idempotency_key=idempotency_key))

        try:
            yield reserve
        finally:
            if self._held.pop(id, None):
                with suppress(*OUTAGES), self._database.session() as session:  # or else its lease runs out
                    session.execute(delete(ReservationRecord).filter_by(id=id))

    def renew(self) -> None:
        if ids := list(self._held):
            own = update(ReservationRecord).where(ReservationRecord.id.in_(ids))
            with self._database.engine.connect() as connection:
                connection.execute(own.values(lease_until=self._deadline))

    def expire(self, everything: bool = False) -> None:
        late = true() if everything else ReservationRecord.lease_until < Now()
        with self._database.engine.connect() as connection:
            connection.execute(delete(ReservationRecord).where(late))

    def _hold(self, wanted: ReservationRecord) -> None:
        owner, key = wanted.owner, wanted.idempotency_key
        with self._database.locked(owner) as session:
            session.execute(delete(ReservationRecord).filter_by(id=wanted.id))
            others = session.scalars(select(ReservationRecord).filter_by(owner=owner)).all()
            free, arriving = max(0, room(session, self._settings, owner)), sum(each.size for each in others)
            if key is not None:  # a repeat needs no room beside its first attempt, be that stored or still under way
                stored = session.scalar(select(DatasetRecord.size).filter_by(owner=owner, idempotency_key=key))
                free += stored or max((each.size for each in others if each.idempotency_key == key), default=0)
            if wanted.size + arriving > free:
                raise over_quota(self._settings, arriving)
            wanted.lease_until = self._deadline
            session.add(wanted)
        self._held[wanted.id] = wanted.size
