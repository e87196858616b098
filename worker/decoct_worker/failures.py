"""What went wrong, in words that a client may see: never a traceback or a server path."""

import errno
import re
import shutil
import traceback
from pathlib import Path

from obstore.exceptions import BaseError as StorageError
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from decoct.errors import Diverged, InputError, LimitError, Unavailable

FULL_DISK_BYTES = 4 * 2**20  # a disk with less counts as full: NumPy and safetensors report one with no errno
OUTAGES = (StorageError, OperationalError, PoolTimeout)
UNAVAILABLE = "The server could not reach its database or its storage."
SMALLER = "Lower m, p or effort, or use fewer rows or columns."


class Refusal(Exception):
    """A request that the service will not carry out. `code` is stable, and the message is safe to show."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code, self.detail = code, detail


class Failure(BaseModel):
    code: str
    detail: str
    retry: bool = False  # whether the cause may lie with this worker or this moment, and not with the job
    trace: str | None = None  # for the log alone


def failure_of(error: Exception, scratch: Path) -> Failure:
    """Words for `error`, raised by work on files that lie in `scratch`'s subfolders under the user's own names."""
    if isinstance(error, InputError):
        code = "limit_exceeded" if isinstance(error, LimitError) else "invalid_input"
        return Failure(code=code, detail=_without_paths(str(error), scratch))
    if isinstance(error, Refusal):
        return Failure(code=error.code, detail=error.detail)
    if isinstance(error, Diverged):
        return Failure(code="diverged", detail=str(error))
    trace = "".join(traceback.format_exception(error))
    if isinstance(error, Unavailable):
        return Failure(code="unavailable", detail=str(error), retry=True, trace=trace)
    # torch's allocators raise RuntimeError: "can't allocate memory" on the CPU, "out of memory" on CUDA.
    if isinstance(error, MemoryError) or any(words in str(error) for words in ("allocate memory", "out of memory")):
        return Failure(code="out_of_memory", detail=f"The server ran out of memory. {SMALLER}", trace=trace)
    no_room = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if no_room or shutil.disk_usage(scratch).free < FULL_DISK_BYTES:
        detail = "The server ran out of disk space. Delete datasets and jobs that are no longer needed, and try again."
        return Failure(code="out_of_disk", detail=detail, trace=trace)
    if isinstance(error, OUTAGES):
        return Failure(code="unavailable", detail=UNAVAILABLE, retry=True, trace=trace)
    return Failure(code="internal_error", detail="The server met an unexpected error, and has logged it.", trace=trace)


def _without_paths(message: str, scratch: Path) -> str:
    for link in filter(Path.is_symlink, scratch.glob("*/*")):
        message = message.replace(str(link.readlink()), link.name)
    return re.sub(re.escape(str(scratch)) + r"/(\w+/)?", "", message)
