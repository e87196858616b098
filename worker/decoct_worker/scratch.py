"""Folders for work in progress, and the sweeping of those that a killed process left.

A folder is locked while in use. On NFS only its own machine sees that lock, so the sweepers there keep touching the
folder, and one is deleted only when it is both unlocked and long untouched.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from decoct_worker.settings import Settings
from decoct_worker.spare import keep_spare

UNLOCKED_SECONDS = 60  # far longer than lies between making a folder and locking it
ABANDONED_SECONDS = 600  # far longer than NFS caches a folder's time, which is a minute by default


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
    keep_spare(settings)
    with TemporaryDirectory(dir=settings.scratch_dir, ignore_cleanup_errors=True) as name, exclusive(Path(name)):
        yield Path(name)


def sweep_scratch(settings: Settings, only_machine: bool = False) -> None:
    """`only_machine` says that no other machine uses the folder and no work is starting, so locks tell all."""
    os.utime(settings.scratch_dir)
    now = settings.scratch_dir.stat().st_mtime  # by the file server's clock, as the folders' times are
    for folder in settings.scratch_dir.iterdir():
        with suppress(FileNotFoundError):
            age = now - folder.stat().st_mtime
            if only_machine or age > UNLOCKED_SECONDS:
                try:
                    with exclusive(folder):
                        if only_machine or age > ABANDONED_SECONDS + settings.sweep_seconds:
                            shutil.rmtree(folder)
                except BlockingIOError:
                    os.utime(folder)
