"""Folders for work in progress. Each is locked while in use, so one that a killed process left is easy to tell."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from decoct_worker.settings import Settings

UNLOCKED_SECONDS = 60  # far longer than lies between making a folder and locking it


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Locks `folder` until the block or the process ends. Raises `BlockingIOError` if it is locked already."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder(settings: Settings) -> Iterator[Path]:
    with TemporaryDirectory(dir=settings.scratch_dir, ignore_cleanup_errors=True) as name, exclusive(Path(name)):
        yield Path(name)


def sweep_scratch(settings: Settings) -> None:
    for folder in settings.scratch_dir.iterdir():
        with suppress(BlockingIOError, FileNotFoundError):
            if folder.stat().st_mtime < time.time() - UNLOCKED_SECONDS:
                with exclusive(folder):
                    shutil.rmtree(folder)
