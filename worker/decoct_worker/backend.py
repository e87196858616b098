"""The parts that every process of the service works with."""

from contextlib import suppress

from obstore.exceptions import BaseError as StorageError

from decoct_worker.blobs import Blobs
from decoct_worker.broker import Broker
from decoct_worker.database import Database, migrate
from decoct_worker.leases import Leases
from decoct_worker.records import DatasetRecord, JobRecord
from decoct_worker.reservations import Reservations
from decoct_worker.roster import Roster
from decoct_worker.settings import Settings
from decoct_worker.store import Store


class Backend:
    """Making one connects to nothing."""

    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.scratch_dir.mkdir(exist_ok=True)
        self.settings = settings
        self.database = Database(settings)
        self.blobs = Blobs(settings)
        self.broker = Broker(settings)
        self.leases = Leases(self.database, settings)
        self.reservations = Reservations(self.database, settings)
        self.roster = Roster(self.database, settings)

    def store(self, owner: str) -> Store:
        return Store(self.database, self.settings, owner)

    def delete(self, owner: str, kind: type[DatasetRecord] | type[JobRecord], id: str) -> None:
        """The row goes first: if the files then stay, the sweeper finds them."""
        self.store(owner).delete(kind, id)
        with suppress(StorageError):
            self.blobs.delete(f"{kind.__tablename__}/{id}")

    def prepare(self) -> None:
        """Makes or upgrades the tables. Any number of processes may call this at once."""
        with self.database.locked("/prepare") as session:
            migrate(session)
            self.broker.prepare()
