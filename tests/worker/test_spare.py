"""The disk's free space is made up here. tests/app/api/test_full_disk.py has a real one."""

from types import SimpleNamespace

import pytest

from backends import OWNER, add_dataset, prepared
from decoct_worker.failures import FULL_DISK_BYTES
from decoct_worker.records import DatasetRecord
from decoct_worker.spare import PIECE_BYTES, PIECES


def test_the_database_draws_on_the_spare_and_files_wait_until_it_is_whole(tmp_path, monkeypatch):
    with prepared(tmp_path) as backend:
        dataset = add_dataset(backend)

        def given_up():
            return PIECES - len(list(backend.settings.spare_dir.iterdir()))

        def leave_free(size):
            monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=size + given_up() * PIECE_BYTES))

        leave_free(0)
        backend.delete(OWNER, DatasetRecord, dataset.id)
        with pytest.raises(OSError, match="No space"):
            add_dataset(backend)
        assert given_up() == 1
        leave_free(FULL_DISK_BYTES)
        add_dataset(backend)
        assert given_up() == 0
