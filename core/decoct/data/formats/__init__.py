"""One module for each file format. A file's extension names its format.

Each module has `read(path, options, limits, like)`, which gives a `Matrix` or a `Table`. `like` is the training data's
preparation when a test file is read. A format that can be summarised more cheaply than read also has `describe`.
"""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from decoct.data.array_source import Matrix
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.read_options import ReadOptions
from decoct.data.summary import Summary
from decoct.errors import InputError

if TYPE_CHECKING:
    from decoct.data.tables.table import Table

MODULES = {
    ".npy": "numpy_files",
    ".npz": "numpy_files",
}
PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None = None) -> "Matrix | Table":
    with _reporting_damage():
        return _module(path, options, limits).read(path, options, limits, like)


def describe(path: Path, options: ReadOptions, limits: Limits) -> Summary:
    with _reporting_damage():
        module = _module(path, options, limits)
        if hasattr(module, "describe"):
            return module.describe(path, options, limits)
        return module.read(path, options, limits, None).summary(limits)


def _module(path: Path, options: ReadOptions, limits: Limits) -> ModuleType:
    if not path.exists():
        raise InputError(f"There is no file {str(path)!r}. Check the path; give texts as a list.")
    limits.check("upload_bytes", path.stat().st_size, "The file")
    if path.is_file() and not path.stat().st_size:
        raise InputError("The file is empty.")
    extension = path.suffix.lower()
    if extension in PICKLES:
        raise InputError(f"A {extension} file is a pickle, which can run code. Save the data as .npz or Parquet.")
    return import_module(f"{__name__}.{MODULES[extension]}")


@contextmanager
def _reporting_damage() -> Iterator[None]:
    """Turns the decompressors' complaints into `InputError`. Faults of the machine, such as a full disk, pass."""
    try:
        yield
    except PermissionError:
        raise InputError("The file may not be read. Check its permissions.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"The file is damaged, cut short or not what its extension says: {error}.") from None
