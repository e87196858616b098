"""Stored files, in a local folder or an S3 bucket. Nothing reads one before a row points to it."""

import os
import shutil
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from obstore.store import LocalStore, S3Store

from decoct.data.buckets import CHUNK_BYTES, open_store
from decoct_worker.settings import Settings
from decoct_worker.spare import keep_spare

PART_BYTES = 8 * 2**20
PARTS_IN_FLIGHT = 4  # with PART_BYTES, bounds an upload's memory
MOST_PARTS = 9_999  # S3 takes no more than 10,000


class Blobs:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        url = settings.storage_url or (settings.data_dir / "files").as_uri()
        self._store: LocalStore | S3Store
        if url.startswith("s3://"):
            self._store = open_store(url)
            self._folder = None
        else:
            self._store = LocalStore.from_url(url, mkdir=True)
            self._folder = self._store.prefix

    def put(self, key: str, file: Path) -> None:
        """Stores `file` durably. It may be gone afterwards: a folder takes it without copying."""
        if self._folder is None:
            part = max(PART_BYTES, file.stat().st_size // MOST_PARTS)
            self._store.put(key, file, chunk_size=part, max_concurrency=PARTS_IN_FLIGHT)
            return
        keep_spare(self._settings)  # the file may have grown into what was freed for the database
        target = self._folder / key
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)
        for path in (target, target.parent):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def fetch(self, key: str, file: Path) -> Path:
        """Makes the stored file readable at `file`: a link into a folder, or a download from a bucket."""
        file.parent.mkdir(exist_ok=True)
        if self._folder is None:
            with file.open("wb") as output:
                output.writelines(self._store.get(key).stream(CHUNK_BYTES))
        else:
            file.symlink_to((self._folder / key).resolve(strict=True))
        return file

    async def stream(self, key: str, span: tuple[int, int] | None) -> AsyncIterator[memoryview]:
        """The bytes from `span`'s start up to its end. A missing file raises here, before any are sent."""
        answer = await self._store.get_async(key, options={} if span is None else {"range": span})
        return (memoryview(chunk) async for chunk in answer.stream(CHUNK_BYTES))

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        """Each key under `prefix`, with the time of its last change."""
        for batch in self._store.list(prefix):
            yield from ((each["path"], each["last_modified"].timestamp()) for each in batch)

    def delete(self, prefix: str) -> None:
        """Deletes all that is under `prefix`."""
        if self._folder is not None:
            shutil.rmtree(self._folder / prefix, ignore_errors=True)
        elif keys := [key for key, _ in self.list(prefix)]:
            self._store.delete(keys)

    def check(self) -> None:
        """Raises unless the store answers."""
        self._store.list_with_delimiter()
