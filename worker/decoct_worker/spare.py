"""Disk space set aside for SQLite, which must write even to record a deletion or a failure.

On a full disk it is given up a piece at a time, and no file is taken in until it is whole again.
"""

import errno
import os
import shutil
from contextlib import suppress

from decoct_worker.failures import FULL_DISK_BYTES
from decoct_worker.settings import Settings

PIECE_BYTES = 2**20  # more than any one transaction writes
PIECES = 16  # twice what the two write-ahead logs grow to


def keep_spare(settings: Settings) -> None:
    """Sets aside what is missing. Raises `OSError` if that leaves no room for files."""
    if settings.database_url and settings.broker_url:
        return
    pieces = (settings.spare_dir / str(number) for number in range(PIECES))
    missing = [piece for piece in pieces if not piece.exists()]
    if shutil.disk_usage(settings.data_dir).free < len(missing) * PIECE_BYTES + FULL_DISK_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if missing:
        settings.spare_dir.mkdir(exist_ok=True)
        content = os.urandom(PIECE_BYTES)  # zeros take no room on a disk that compresses
        for piece in missing:
            piece.write_bytes(content)


def draw_on_spare(settings: Settings) -> None:
    """Frees a piece if the next write might find no room."""
    if shutil.disk_usage(settings.data_dir).free < PIECE_BYTES / 2:
        with suppress(FileNotFoundError, StopIteration):  # none is left, or another process has just freed this one
            next(settings.spare_dir.iterdir()).unlink()
