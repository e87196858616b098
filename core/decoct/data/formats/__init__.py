"""One module for each file format. A file's extension names its format, in `extensions.py`.

Each module has `read(path, options, limits, like)`, which gives a `Matrix` or a `Table`. `like` is the training data's
preparation when a test file is read. A format that can be summarised more cheaply than read also has `describe`, and
one whose tables may come in many files has `read_parts(parts, options, limits, like)`.
"""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from decoct.data.array_source import Matrix
from decoct.data.files import Files, in_order
from decoct.data.formats.archives import check_inflation, members_of, open_archive, refusing_damage
from decoct.data.formats.extensions import IN_PARTS, are_pictures, choose_data, format_of
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.roles import listed
from decoct.data.summary import Summary
from decoct.errors import InputError
from decoct.options import ReadOptions

if TYPE_CHECKING:
    from decoct.data.tables.table import Table

LIBSVM_LINE = re.compile(r"\s*[-+.\deE,]+(\s+(qid|\d+):[^\s:,;]+)*\s*(#.*)?")
TRAINING = re.compile(r"(?i)(?<![a-z])train(ing)?(?![a-z])")
HELD_BACK = re.compile(r"(?i)(?<![a-z=])(test|val|valid|validation)(?![a-z])")


@dataclass
class _Found:
    module: ModuleType
    path: Path  # the file, or the first part
    parts: dict[str, Path] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def read(self, options: ReadOptions, limits: Limits, like: Preparation | None) -> "Matrix | Table":
        if not self.parts:
            return self.module.read(self.path, options, limits, like)
        from decoct.data.formats.parts import Part  # which loads pandas

        return self.module.read_parts([Part(*each) for each in self.parts.items()], options, limits, like)

    def read_test(self, options: ReadOptions, limits: Limits, like: Preparation | None) -> "Matrix | Table":
        """The files may also hold a training split, which must not be scored on."""
        if self.module is _module("images"):
            return self.module.read(self.path, options, limits, like, as_test=True)
        training = [name for name in self.parts if TRAINING.search(name) and not HELD_BACK.search(name)]
        if training and any(map(HELD_BACK.search, self.parts)):
            raise InputError(f"It includes {listed(training, 5)}. Choose the test parts with a pattern or a list.")
        return self.read(options, limits, like)


def read(
    files: Files, options: ReadOptions, limits: Limits, like: Preparation | None = None, *, as_test: bool = False
) -> "Matrix | Table":
    with _opened(files, options, limits) as found:
        contents = found.read_test(options, limits, like) if as_test else found.read(options, limits, like)
    contents.notes[:0] = found.notes
    return contents


def summary_of(files: Files, options: ReadOptions, limits: Limits) -> Summary:
    with _opened(files, options, limits) as found:
        if hasattr(found.module, "describe") and not found.parts:
            summary = found.module.describe(found.path, options, limits)
        else:
            contents = found.read(options, limits, None)
            summary = contents.summary(limits) if isinstance(contents, Matrix) else contents.summary()
            summary.gallery = contents.gallery() if hasattr(contents, "gallery") else []
    summary.notes[:0] = found.notes
    return summary


@contextmanager
def _opened(files: Files, options: ReadOptions, limits: Limits) -> Iterator[_Found]:
    with refusing_damage(), ExitStack() as stack:
        path = files.path
        if path.is_dir():
            members = files.members()
            if files.chosen is None and are_pictures(list(members)):
                yield _Found(_module("images"), path)
                return
            names, others = choose_data(list(members))
            limits.check("upload_bytes", sum(members[name].stat().st_size for name in names))
            yield _among({name: members[name] for name in names}, others, options, limits)
            return
        limits.check("upload_bytes", path.stat().st_size, "The file")
        if path.suffix.lower() == ".zip" and path.stat().st_size and (unpacked := _unpack(path, limits, stack)):
            yield _among(*unpacked, options, limits)
        else:
            yield _among({path.name: path}, [], options, limits)


def _among(data: dict[str, Path], others: list[str], options: ReadOptions, limits: Limits) -> _Found:
    """One file stands for itself, unless it lies in a partition. Several are the parts of a table."""
    notes = [f"Files that are not part of the data were left out: {listed(others, 5)}."] if others else []
    if not (filled := {name: path for name, path in data.items() if path.stat().st_size}):
        raise InputError("The file is empty." if len(data) == 1 else "The files are all empty.")
    name, path = next(iter(filled.items()))
    module = format_of(name) or _format_by_content(path, options, limits)
    if len(filled) == 1 and (module not in IN_PARTS or "=" not in name.rpartition("/")[0]):
        return _Found(_module(module), path, notes=notes)
    if module not in IN_PARTS:
        raise InputError(f"Only Parquet, CSV and JSON files are read as parts. Give one of {listed(list(filled), 5)}.")
    if 0 < len(held_back := list(filter(HELD_BACK.search, filled))) < len(filled):
        notes.append(f"The table includes {listed(held_back, 5)}. A pattern or a list can leave test rows out.")
    return _Found(_module(module), path, filled, notes)


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def _format_by_content(path: Path, options: ReadOptions, limits: Limits) -> str:
    from decoct.data.formats.text import TextFile

    lines = TextFile(path, options, limits).head().splitlines()[:50]
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    return "libsvm" if all(map(LIBSVM_LINE.fullmatch, lines)) and ":" in "".join(lines) else "delimited"


def _unpack(path: Path, limits: Limits, stack: ExitStack) -> tuple[dict[str, Path], list[str]] | None:
    """A zip's files of data in a temporary folder, and the names of its others. None for images, which stay packed."""
    with open_archive(path, limits) as archive:
        members = members_of(archive)
        if are_pictures(list(members)):
            return None
        names, others = choose_data(in_order(members))
        check_inflation(sum(members[name].file_size for name in names), path.stat().st_size)
        folder, paths = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        for number, name in enumerate(names):
            paths[name] = folder / "".join([str(number), *re.findall(r"\.\w{1,10}", name)[-2:]])
            with archive.open(members[name]) as packed, paths[name].open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        return paths, others
