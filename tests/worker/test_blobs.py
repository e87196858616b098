import random

from backends import keys, prepared, put
from decoct_worker.blobs import PART_BYTES


def test_a_file_of_several_parts_comes_back_whole(backend, tmp_path):
    content = random.Random(0).randbytes(2 * PART_BYTES + 5)
    put(backend, "datasets/a/data", content)
    assert backend.blobs.fetch("datasets/a/data", tmp_path / "x" / "own name.csv").read_bytes() == content


def test_deleting_takes_one_prefix_and_not_its_look_alike(backend):
    for key in ("jobs/a/1/points", "jobs/a/10/points"):
        put(backend, key, b"x")
    backend.blobs.delete("jobs/a/1")
    assert keys(backend) == {"jobs/a/10/points"}


def test_a_folder_takes_and_gives_a_file_without_copying_it(tmp_path):
    with prepared(tmp_path / "why? #1 & %41") as backend:
        file = tmp_path / "upload"
        file.write_bytes(b"rows")
        inode = file.stat().st_ino
        backend.blobs.put("datasets/a/data", file)
        assert backend.blobs.fetch("datasets/a/data", tmp_path / "x" / "train.csv").stat().st_ino == inode
        assert keys(backend) == {"datasets/a/data"}
        assert {"broker.db", "decoct.db"} <= {each.name for each in backend.settings.data_dir.iterdir()}
