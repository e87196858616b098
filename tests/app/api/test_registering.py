import threading
from contextlib import closing

import pandas as pd
import pytest
from pydantic import ValidationError

from backends import keys
from decoct_worker.records import DatasetRecord
from decoct_worker.runner import Runner
from decoct_worker.settings import Settings
from lakes import fresh_lake
from services import refusal, submit

KEY = "a-secret-of-sixteen-letters"


@pytest.fixture
def lake():
    with fresh_lake() as lake:
        yield lake


@pytest.fixture
def plants(plants_csv):
    return pd.read_csv(plants_csv)


@pytest.fixture
def open_to_lake(lake, start):
    """With a limit of its own it gets a reader of its own, which starts with the lake's AWS variables."""
    variables = {"DECOCT_API_KEYS": f"ann:{KEY}", "DECOCT_KEY_BYTES": "1000000", "DECOCT_LIMIT_ROWS": "1000"}
    http = start(DECOCT_SOURCE_PREFIXES=f"{lake.url}/shared/", **variables, **lake.variables)
    http.headers["Authorization"] = f"Bearer {KEY}"
    return http


def register(http, address, headers=None, **read_options):
    return http.post("/v1/datasets/register", json={"address": address, **read_options}, headers=headers)


def test_by_default_no_address_is_read(lake, start):
    assert "upload" in refusal(register(start(**lake.variables), lake.url), 422, "address_not_allowed")


def test_only_addresses_under_a_prefix_are_read(open_to_lake, lake, plants):
    for folder in ("shared/plants", "shared-not", "private"):
        lake.put_parts(plants, folder, 300)
    for rest in ("", "/private", "/shared-not", "/shared*", "/share?/plants", "/**", "/Shared", "/shared%2Fplants"):
        refusal(register(open_to_lake, lake.url + rest), 422, "address_not_allowed")
    refusal(register(open_to_lake, lake.url.replace("/lake", "2/lake") + "/shared"), 422, "address_not_allowed")
    for rest in (
        "../private",
        "./../private",
        "/plants",
        "%2e%2e/private",
        "..%2Fprivate",
        "..\\private",
        ".?/private",
    ):
        refusal(register(open_to_lake, f"{lake.url}/shared/{rest}"), 422, "invalid_input")
    for address in ("/data/plants.csv", lake.variables["AWS_ENDPOINT_URL"]):
        assert "not an address" in refusal(register(open_to_lake, address), 422, "invalid_input")
    assert register(open_to_lake, f"{lake.url}/shared/**").json()["rows"] == 300


def test_a_registered_dataset_is_not_stored(open_to_lake, lake, plants):
    http, address = open_to_lake, lake.put_parts(plants, "shared/plants")
    reply, again = (register(http, address, {"Idempotency-Key": "a"}, missing="clay") for _ in range(2))
    dataset = reply.json()
    assert (reply.status_code, dataset["name"], dataset["address"], dataset["rows"]) == (201, "plants", address, 300)
    assert dataset["size"] == sum(each["size"] for each in lake.store.list().collect())
    assert http.get(reply.headers["location"]).json() == dataset == again.json()
    refusal(register(http, address, {"Idempotency-Key": "a"}), 422, "idempotency_mismatch")
    assert (keys(http.backend), http.backend.store("ann").get(DatasetRecord, dataset["id"]).size) == (set(), 0)
    assert list(http.backend.settings.scratch_dir.iterdir()) == []
    assert http.delete(reply.headers["location"]).status_code == 204
    assert dataset["size"] == sum(each["size"] for each in lake.store.list().collect())
    refusal(register(http, lake.put_parts(pd.concat([plants] * 4), "shared/large", 400)), 422, "limit_exceeded")


@pytest.mark.parametrize(
    "change",
    [
        lambda store: store.put("shared/t/1.csv", b"a,b\n" + b"9,x\n2,y\n" * 20),
        lambda store: store.put("shared/t/3.csv", b"a,b\n1,x\n"),
        lambda store: store.delete("shared/t/2.csv"),
    ],
    ids=["rewritten at the same size", "added", "removed"],
)
def test_a_source_that_has_changed_is_refused(open_to_lake, lake, change):
    for name in ("t/1.csv", "t/2.csv", "other.csv"):
        lake.store.put(f"shared/{name}", b"a,b\n" + b"1,x\n2,y\n" * 20)
    changing, other = (register(open_to_lake, f"{lake.url}/shared/{name}").json()["id"] for name in ("t", "other.csv"))
    submit(open_to_lake, changing, separator=",")
    change(lake.store)
    for ids in ({"dataset_id": changing}, {"dataset_id": other, "test_dataset_id": changing}):
        reply = open_to_lake.post("/v1/jobs", json={"method": "bdc", **ids})
        assert "Register it again" in refusal(reply, 409, "source_changed")


def test_a_withdrawn_prefix_ends_its_datasets_jobs(open_to_lake, start, lake, plants):
    dataset = register(open_to_lake, lake.put_parts(plants, "shared/plants", 300)).json()["id"]
    restarted = start(DECOCT_API_KEYS=f"ann:{KEY}", **lake.variables)
    reply = restarted.post("/v1/jobs", json={"dataset_id": dataset, "method": "bdc"}, headers=open_to_lake.headers)
    refusal(reply, 422, "address_not_allowed")


def test_a_worker_reads_the_bucket_and_checks_it_again(open_to_lake, lake, plants):
    http = open_to_lake
    train, test = (register(http, lake.put_parts(plants, f"shared/{name}")).json() for name in ("train", "more"))
    first, second = (submit(http, train["id"], test_dataset_id=test["id"], label="species") for _ in range(2))
    with closing(Runner(http.backend, memory_bytes=2**34, stopping=threading.Event())) as runner:
        runner.run_next("any")
        lake.store.delete("shared/more/part-3.parquet")
        runner.run_next("any")
    done, failed = (http.get(f"/v1/jobs/{each}").json() for each in (first, second))
    assert (done["error"], done["diagnostics"]["rows"]) == (None, 300)
    assert (failed["error"]["code"], failed["attempts"]) == ("source_changed", 1)


@pytest.mark.parametrize(
    ("prefix", "words"),
    [
        ("/data", "not an address"),
        ("s3://lake/a*", "plain addresses"),
        ("s3://lake", "should not overlap"),
        ("s3://lake/store/datasets", "should not overlap"),
    ],
)
def test_a_prefix_is_plain_and_leaves_out_the_servers_own_files(prefix, words):
    with pytest.raises(ValidationError, match=words):
        Settings(storage_url="s3://lake/store", source_prefixes=f"s3://lake/store-b,{prefix}")


def test_a_registration_is_small(http):
    refusal(http.post("/v1/datasets/register", content=iter([b" " * 2**21])), 413, "too_large")
