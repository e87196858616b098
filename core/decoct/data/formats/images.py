"""A zip or a folder of images, with a folder for each class."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from decoct.data.array_source import Matrix, summarise
from decoct.data.files import files_of
from decoct.data.formats.archives import is_clutter, members_of, open_archive
from decoct.data.formats.extensions import PICTURES
from decoct.data.formats.pictures.album import Album
from decoct.data.formats.pictures.folders import sort_into_classes
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.roles import listed
from decoct.data.summary import Summary
from decoct.data.thumbnails import gallery_of
from decoct.options import ReadOptions

Opener = Callable[[str], IO[bytes]]


def read(
    path: Path, options: ReadOptions, limits: Limits, like: Preparation | None, *, as_test: bool = False
) -> Matrix:
    with _files(path, limits) as (names, opener):
        album, labels, notes = _survey(names, opener, options, limits, like, as_test=as_test)
        return Matrix(album.pixels(), labels, notes, from_image_files=True)


def describe(path: Path, options: ReadOptions, limits: Limits) -> Summary:
    with _files(path, limits) as (names, opener):
        album, labels, notes = _survey(names, opener, options, limits, None)
        summary = summarise(album.shape, np.empty(0), labels, notes, limits)
        summary.gallery = gallery_of(summary.rows, labels, album.images_at)
    return summary


@contextmanager
def _files(path: Path, limits: Limits) -> Iterator[tuple[list[str], Opener]]:
    if path.is_dir():
        yield [each.relative_to(path).as_posix() for each in files_of(path)], lambda name: (path / name).open("rb")
        return
    with open_archive(path, limits) as archive:
        members = members_of(archive)
        for name, member in members.items():
            # Some decoders read a whole file before they look at it. None needs over 8 bytes for a pixel.
            if member.file_size > 8 * limits.pixels + 2**20 and name.lower().endswith(PICTURES):
                limits.check("pixels", member.file_size // 8, f"By its size, {name!r:.120}")
        yield list(members), lambda name: archive.open(members[name])


def _survey(
    names: list[str],
    opener: Opener,
    options: ReadOptions,
    limits: Limits,
    like: Preparation | None,
    *,
    as_test: bool = False,
) -> tuple[Album, list[str | None] | None, list[str]]:
    """The images, their labels and the notes, from names and headers alone."""
    names = sorted(name for name in names if not is_clutter(name))
    images, notes = [name for name in names if name.lower().endswith(PICTURES)], []
    if others := [name for name in names if not name.lower().endswith(PICTURES)]:
        notes.append(f"Files that are not images were left out: {listed(others, 5)}.")
    sorting = sort_into_classes(images, one_class_will_do=like is not None, as_test=as_test)
    limits.check("rows", len(sorting.names))

    def files() -> Iterator[tuple[str, IO[bytes]]]:
        for name in sorting.names:
            with opener(name) as file:
                yield f"{name!r:.120}", file

    album = Album(files, options, limits, like)
    return album, sorting.labels, [*notes, *sorting.notes, *album.notes]
