"""A folder, a pattern or a list of files as the one file that an upload takes."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from decoct.data.files import Files, in_order
from decoct.data.formats.archives import is_clutter
from decoct.data.formats.extensions import PICTURES, are_pictures, choose_data, extension_of


@contextmanager
def one_file(files: Files) -> Iterator[Path]:
    """The file itself, or a temporary zip. Of a folder, only the files that would be read leave this machine."""
    if not files.path.is_dir():
        yield files.path
        return
    members = files.members()
    if files.chosen is None and are_pictures(list(members)):
        names = [name for name in members if extension_of(name) in PICTURES and not is_clutter(name)]
    else:
        names = choose_data(list(members))[0]
    is_sorted = names == in_order(names)  # or else numbered folders keep a list's own order
    with TemporaryDirectory() as folder:
        packed = Path(folder, f"{files.path.resolve().name or 'data'}.zip")
        with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
            for number, name in enumerate(names):
                archive.write(members[name], name if is_sorted else f"{number}/{name}")
        yield packed
