import gc
import io
import socket
import tempfile

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from PIL import Image

from decoct.data import Limits, buckets, describe
from decoct.data.buckets import Address, download, list_objects
from decoct.errors import InputError, LimitError, Unavailable
from lakes import fresh_lake


@pytest.fixture
def lake():
    with fresh_lake() as lake:
        yield lake


def test_an_object_a_folder_a_pattern_and_a_list_give_the_same_rows(prepare, lake, sales):
    folder = lake.put_parts(sales, "sales", 7)
    lake.put_parts(sales, "sales-old")
    lake.store.put("all [1] 100%.csv", sales.to_csv(index=False).encode())
    listed = [f"{folder}/part-{number}.parquet" for number in range(12)]
    for source in (f"{lake.url}/all [1] 100%.csv", folder, f"{folder}/", f"{folder}/*.parquet", listed):
        assert_frame_equal(prepare(source).rows, sales)
    assert describe(f"{lake.url}/**/part-1.parquet").rows == 7 + 30
    assert describe(f"{lake.url}/sales*").rows == 160


def test_partitions_images_and_arrays_are_read_as_on_disk(prepare, lake, saved):
    for year, name in ((2023, "cat"), (2024, "dog")):
        lake.store.put(f"hive/year={year}/town=S%C3%A3o/a.csv", b"x\n5\n")
        Image.new("L", (8, 8)).save(file := io.BytesIO(), "PNG")
        lake.store.put(f"album/{name}/1.png", file.getvalue())
    np.save(file := io.BytesIO(), np.eye(3))
    lake.store.put("a.npy", file.getvalue())
    assert describe(f"{lake.url}/hive").sample == [[5, 2023, "São"], [5, 2024, "São"]]
    assert prepare(f"{lake.url}/album").source.labels.tolist() == ["cat", "dog"]
    assert prepare(f"{lake.url}/a.npy").source.sha256() == prepare(saved(file.getvalue(), "a.npy")).source.sha256()


def test_the_local_copy_goes_with_its_source(prepare, lake, sales, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    job = prepare(lake.put_parts(sales, "sales"))
    assert list(tmp_path.iterdir())
    del job
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_an_object_that_is_rewritten_after_the_listing_is_refused(lake, sales, tmp_path):
    listing = list_objects(lake.put_parts(sales, "sales"), Limits())
    lake.put_parts(sales[::-1], "sales")
    with pytest.raises(InputError, match="changed while it was read"):
        download(listing, tmp_path)


def test_faults_are_told_apart(lake, sales, monkeypatch):
    folder = lake.put_parts(sales, "sales")
    for address in (f"{lake.url}/sale", f"{folder}/*.csv", f"{lake.url}/sales/%2e%2e/sales"):
        with pytest.raises(InputError, match="There is nothing at"):
            describe(address)
    with pytest.raises(InputError, match=r"no bucket 'no-such-bucket'"):
        describe("s3://no-such-bucket/a.csv")
    with pytest.raises(LimitError, match="listed so far"):
        describe(folder, limits=Limits(upload_bytes=5000))
    with pytest.raises(InputError, match="both s3:// addresses and local paths"):
        describe([folder, "a.parquet"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(InputError, match="is denied"):
        describe(folder)


def test_a_store_that_does_not_answer_is_no_fault_of_the_input(lake, monkeypatch):
    monkeypatch.setattr(buckets, "RETRIES", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(Unavailable) as caught:
            describe(lake.url)
    assert "127.0.0.1" not in str(caught.value)


@pytest.mark.parametrize(
    "text", ["s3://", "s3:///a", "s3://a@host/b", "s3://lake:80/a", "s3://lake/a/../b", "s3://lake//a", "s3://lake/\0"]
)
def test_an_address_is_a_bucket_and_plain_names(text):
    with pytest.raises(InputError, match=r"not an address|between slashes"):
        Address.parse(text)
