"""One module for each file format. A file's extension names its format.

Each module has `read(path, options, limits, like)`, which gives a `Matrix` or a `Table`. `like` is the training data's
preparation when a test file is read. A format that can be summarised more cheaply than read also has `describe`.
"""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import TYPE_CHECKING

from decoct.data.array_source import Matrix
from decoct.data.formats.archives import check_inflation, is_clutter, is_machine_fault, open_archive
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.summary import Summary
from decoct.errors import InputError
from decoct.options import ReadOptions

if TYPE_CHECKING:
    from decoct.data.tables.table import Table

BINARY = {
    "numpy_files": (".npy", ".npz"),
    "parquet": (".parquet", ".pq"),
    "workbook": (".xlsx", ".xlsm"),
    "images": (".zip",),
}
TEXT_FORMATS = {  # which may also end in .gz
    "delimited": (".csv", ".tsv", ".tab"),
    "json_lines": (".jsonl", ".ndjson", ".json"),
    "arff": (".arff",),
    "libsvm": (".libsvm", ".svm", ".svmlight"),
}
REFUSED = {
    "is a pickle, which can run code. Save the data as .npz or Parquet": (".pkl", ".pickle", ".joblib", ".pt", ".pth"),
    "cannot be read. Save it as .xlsx or CSV": (".xls", ".xlsb", ".ods", ".numbers"),
    "cannot be read. Pack the data with zip or gzip": (".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz", ".zst"),
    "is one image. Give a zip or a folder of images": (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tiff"),
}
LIBSVM_LINE = re.compile(r"\s*[-+.\deE,]+(\s+(qid|\d+):[^\s:,;]+)*\s*(#.*)?")


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None = None) -> "Matrix | Table":
    with _opened(path, options, limits) as (module, path):
        return module.read(path, options, limits, like)


def summary_of(path: Path, options: ReadOptions, limits: Limits) -> Summary:
    with _opened(path, options, limits) as (module, path):
        if hasattr(module, "describe"):
            return module.describe(path, options, limits)
        return module.read(path, options, limits, None).summary()


@contextmanager
def _opened(path: Path, options: ReadOptions, limits: Limits) -> Iterator[tuple[ModuleType, Path]]:
    """The file's format, and where to read it. Damage becomes `InputError`; the machine's own faults pass."""
    try:
        with ExitStack() as stack:
            _check_file(path, limits)
            if path.suffix.lower() == ".zip" and path.is_file():
                path = _unpack_lone_file(path, limits, stack)
            yield import_module(f"{__name__}.{_format_of(path, options, limits)}"), path
    except PermissionError:
        raise InputError("The file may not be read. Check its permissions.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError, OSError) as error:
        if is_machine_fault(error):
            raise
        raise InputError(f"The file is damaged, cut short or not what its extension says: {error}.") from None


def _check_file(path: Path, limits: Limits) -> None:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a long text given by mistake
        raise InputError(f"There is no file {str(path)!r:.200}. Check the path. Texts are given as a list.")
    if not path.is_dir():
        limits.check("upload_bytes", path.stat().st_size, "The file")
        if not path.stat().st_size:
            raise InputError("The file is empty.")


def _format_of(path: Path, options: ReadOptions, limits: Limits) -> str:
    if path.is_dir():
        return "images"
    name = path.name.lower()
    extension = PurePosixPath(name.removesuffix(".gz")).suffix
    for reason, extensions in REFUSED.items():
        if extension in extensions:
            raise InputError(f"A {extension} file {reason}.")
    for module, extensions in (BINARY | TEXT_FORMATS).items():
        if extension in extensions:
            if module in BINARY and name.endswith(".gz"):
                raise InputError(f"A {extension} file cannot be read gzipped. Unpack it first.")
            return module

    from decoct.data.formats.text import TextFile

    lines = TextFile(path, options, limits).head().splitlines()[:50]
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    return "libsvm" if all(map(LIBSVM_LINE.fullmatch, lines)) and ":" in "".join(lines) else "delimited"


def _unpack_lone_file(path: Path, limits: Limits, stack: ExitStack) -> Path:
    """A zip that holds a single file, such as data.csv.zip, stands for that file."""
    with open_archive(path, limits) as archive:
        members = [each for each in archive.infolist() if not each.is_dir() and not is_clutter(each.filename)]
        extensions = "".join(re.findall(r"\.\w{1,10}", members[0].filename)[-2:]) if len(members) == 1 else ".zip"
        if extensions.lower().endswith(".zip"):
            return path
        check_inflation(members[0].file_size, members[0].compress_size)
        target = Path(stack.enter_context(tempfile.TemporaryDirectory()), f"data{extensions}")
        with archive.open(members[0]) as packed, target.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        return target
