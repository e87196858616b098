"""The files that a path, a pattern, a bucket's address or a list of them stands for."""

import glob
import hashlib
import os
import re
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from decoct.data import buckets
from decoct.data.limits import Limits
from decoct.errors import InputError

Location = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class Files:
    """A file, a folder, or some of a folder's files, on this machine."""

    name: str  # by which the user knows them
    path: Path
    chosen: list[Path] | None = None  # what a pattern or a list names in the folder, in the order of its rows

    @cached_property
    def paths(self) -> list[Path]:
        return files_of(self.path) if self.chosen is None else self.chosen

    def members(self) -> dict[str, Path]:
        """A folder's files in the order of their rows, by names that keep any partition, such as year=2024/a.csv."""
        folder = Path(os.path.abspath(self.path))  # noqa: PTH100 - resolve() would follow links to other names
        partitions = [*takewhile(lambda name: "=" in name, reversed(folder.parts))][::-1]
        paths = in_order(self.paths) if self.chosen is None else self.chosen
        return {"/".join([*partitions, *each.parts[len(self.path.parts) :]]): each for each in paths}

    def size(self) -> int:
        return sum(each.stat().st_size for each in self.paths)

    def sha256(self) -> str:
        """Of a file, or of several files and their names."""
        digest = hashlib.sha256()
        for each in self.paths:
            if each != self.path:
                digest.update(bytes(each.relative_to(self.path)))
            with each.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()


def locate(location: Location | Files, limits: Limits) -> Files:
    """What lies in a bucket is copied to a temporary folder, which lasts as long as the answer."""
    if isinstance(location, Files):
        return location
    given = [location] if isinstance(location, str | os.PathLike) else list(location)
    if not given:
        raise InputError("The list of files is empty.")
    if not any(map(buckets.is_address, given)):
        return _together([_on_disk(Path(each)) for each in given])
    if not all(map(buckets.is_address, given)):
        raise InputError("The list has both s3:// addresses and local paths. Give one kind.")
    listings = [buckets.list_objects(str(each), limits) for each in given]
    limits.check("upload_bytes", sum(each.size for each in listings))
    folder = Path(tempfile.mkdtemp())
    try:
        files = _together([fetch(each, folder) for each in listings])
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(files, shutil.rmtree, folder, ignore_errors=True)
    return files


def fetch(listing: buckets.Listing, folder: Path) -> Files:
    """Copies a bucket's objects into `folder`."""
    paths, address = buckets.download(listing, folder), listing.address
    path = folder.joinpath(address.bucket, *listing.top)
    return Files(address.name, path, None if listing.top == address.segments else in_order(paths))


def files_of(path: Path) -> list[Path]:
    """The file at `path`, or all files under that folder, also in linked folders."""
    return sorted(_files_under(path, ())) if path.is_dir() else [path]


def _files_under(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if any(each.is_relative_to(real) for each in above):  # a link that leads back up would never end
        return
    for each in folder.iterdir():
        if each.is_dir():
            yield from _files_under(each, (*above, real))
        elif each.is_file():
            yield each


def in_order(names: Iterable[Any]) -> list[Any]:
    """Names or paths sorted as people count, with part-2 before part-10."""
    return sorted(names, key=lambda name: re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), str(name)).split("/"))


def _on_disk(path: Path) -> Files:
    if os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a long text given by mistake
        return Files(path.name, path)
    fixed = buckets.before_wildcards(path.parts)
    if fixed != path.parts and (matches := glob.glob(str(path), recursive=True)):  # noqa: PTH207 - may be absolute
        paths = {each for match in matches for each in files_of(Path(match))}
        return Files(path.name, Path(*fixed), in_order(paths))
    raise InputError(f"There is no file {str(path)!r:.200}. Check the path. Texts are given as a list.")


def _together(several: list[Files]) -> Files:
    if len(several) == 1:
        return several[0]
    paths = [os.path.abspath(path) for each in several for path in each.chosen or in_order(each.paths)]  # noqa: PTH100
    if len(set(paths)) < len(paths):
        [(twice, _)] = Counter(paths).most_common(1)
        raise InputError(f"The list names {Path(twice).name!r} twice, which would repeat its rows. Name it once.")
    if not paths:
        raise InputError("The folders hold no files.")
    folder = os.path.commonpath([Path(path).parent for path in paths])
    return Files(f"{several[0].name} and {len(several) - 1:,} more", Path(folder), [*map(Path, paths)])
