"""Opens a zip archive only if it is safe to read."""

import errno
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from decoct.data.limits import Limits
from decoct.errors import InputError, LimitError

MOST_INFLATION = 300  # tables pack 3 to 30 times, and one byte repeated 1,000 times
ENCRYPTED, UTF8_NAME = 0x1, 0x800  # flag bits of the zip format


def open_archive(path: Path, limits: Limits) -> zipfile.ZipFile:
    """Checks the directory alone. That bounds the work, since `zipfile` reads no member past its stated size."""
    archive = zipfile.ZipFile(path)
    try:
        members = archive.infolist()
        limits.check("unpacked_bytes", sum(member.file_size for member in members), "The archive")
        for member in members:
            _check_member(member)
    except InputError:
        archive.close()
        raise
    return archive


def check_inflation(unpacked: int, packed: int, small_bytes: int = 2**30) -> None:
    """Refuses a table that is within the limits only on paper: real ones do not pack like this."""
    if unpacked > max(small_bytes, MOST_INFLATION * packed):
        raise LimitError(f"The file unpacks to over {MOST_INFLATION} times its size. Give the table as plain CSV.")


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Damage becomes `InputError`. The machine's own faults pass."""
    try:
        yield
    except PermissionError:
        raise InputError("The file may not be read. Check its permissions.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError, OSError) as error:
        if is_machine_fault(error):
            raise
        raise InputError(f"The file is damaged, cut short or not what its extension says: {error}.") from None


def is_machine_fault(error: Exception) -> bool:
    """Tells a full disk, say, from the `OSError` of a parser, or of a seek to where a damaged file points."""
    return getattr(error, "errno", None) not in (None, errno.EINVAL)


def members_of(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    return {_name_of(each): each for each in archive.infolist() if not each.is_dir()}


def _name_of(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 names without the flag that says so, and `zipfile` then takes them for cp437."""
    name = member.filename
    if not member.flag_bits & UTF8_NAME:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def is_clutter(name: str) -> bool:
    """Whether the file is one that a file manager left behind."""
    return any(
        part.startswith(".") or part in ("__MACOSX", "Thumbs.db", "desktop.ini") for part in PurePosixPath(name).parts
    )


def _check_member(member: zipfile.ZipInfo) -> None:
    name = PureWindowsPath(member.filename)  # which splits at both kinds of slash
    if name.anchor or ".." in name.parts:
        raise InputError(f"The archive's path {member.filename!r:.120} leaves its folder. Pack it with relative paths.")
    if member.flag_bits & ENCRYPTED:
        raise InputError("The archive is encrypted. Pack it without a password.")
    # zipfile unpacks the other methods without a bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("The archive uses an unusual compression method. Pack it as an ordinary (deflate) zip.")
