"""Finds jobs for polls and event streams, with one query for all that ask at the same moment.

A query on a thread for each would spend most of its time passing the GIL about.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from decoct_worker.database import Database
from decoct_worker.records import JobRecord
from decoct_worker.store import find


class JobLookups:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1)  # its own, so that polls are answered however busy the others are
        self._one_at_a_time = asyncio.Lock()
        self._wanted: set[str] = set()
        self._next: asyncio.Task[dict[str, JobRecord]] | None = None

    async def find(self, id: str) -> JobRecord | None:
        """Whoever owns it. The query starts after this call, so the answer is never older than the request."""
        self._wanted.add(id)
        self._next = self._next or asyncio.create_task(self._query())
        return (await asyncio.shield(self._next)).get(id)  # a caller that gives up must not cancel the others

    async def _query(self) -> dict[str, JobRecord]:
        async with self._one_at_a_time:
            ids, self._wanted, self._next = self._wanted, set(), None
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._read, ids)

    def _read(self, ids: set[str]) -> dict[str, JobRecord]:
        with self._database.session() as session:
            return find(session, JobRecord, ids)
