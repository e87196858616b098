"""What one key does must not hold up another, nor take it past its own cap."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from backends import MODES
from decoct_app.api.lanes import PER_OWNER
from services import PATIENCE, npz, refusal, submit, until, upload

ANN, BOB = ({"Authorization": f"Bearer {letter * 16}"} for letter in "ab")
KEYS = f"ann:{'a' * 16},bob:{'b' * 16}"
TABLE = b"size,town\n" + b"1,Oslo\n2,Bergen\n3,Bergen\n" * 10


@pytest.mark.parametrize("mode", MODES)
def test_every_view_of_a_queued_job_has_its_place(start, mode):
    http, jobs = start(mode, DECOCT_API_KEYS=KEYS), []
    for key, count in ((ANN, 3), (BOB, 1)):
        http.headers.update(key)
        request = {"dataset_id": upload(http), "method": "bdc"}
        jobs += [http.post("/v1/jobs", json=request, headers={"Idempotency-Key": str(n)}).json() for n in range(count)]
    assert [job["place"] for job in jobs] == [1, 2, 3, 2]
    http.backend.leases.claim("any")
    assert http.post("/v1/jobs", json=request, headers={"Idempotency-Key": "0"}).json()["place"] == 1
    assert http.get(f"/v1/jobs/{jobs[3]['id']}").json()["place"] == 1
    assert [job["place"] for job in http.get("/v1/jobs", headers=ANN).json()["items"]] == [3, 2, None]
    assert http.post(f"/v1/jobs/{jobs[3]['id']}/cancel").json()["place"] is None


def test_one_keys_reading_holds_up_nobody_else(start, monkeypatch):
    http = start(DECOCT_API_KEYS=KEYS)
    http.headers.update(ANN)
    request = {"dataset_id": upload(http, TABLE, "slow.csv"), "method": "bdc", "m": 3}
    reader, go_on = http.app.state.reader, threading.Event()
    describe = reader.describe
    one_at_a_time = threading.Lock()  # spares the test a second process

    def slowly(file, options):
        assert file.name != "slow.csv" or go_on.wait(PATIENCE)
        with one_at_a_time:
            return describe(file, options)

    monkeypatch.setattr(reader, "describe", slowly)
    calls = [{"url": "/v1/datasets?name=slow.csv", "content": TABLE}] * 9
    calls += [{"url": "/v1/jobs", "json": {**request, "separator": ","}}] * 45  # more than the routes have threads
    lane = http.app.state.lanes._lanes["ann"]
    with ThreadPoolExecutor(len(calls)) as pool:
        slow = [pool.submit(http.post, **call, headers=ANN) for call in calls]
        try:
            until(lambda: lane.statistics().tasks_waiting == len(calls) - PER_OWNER)
            assert http.post("/v1/jobs", json=request).status_code == 202  # even her own, which reads nothing
            http.headers.update(BOB)
            job = submit(http, upload(http, TABLE, "quick.csv"), m=3, separator=",")
            assert http.post(f"/v1/jobs/{job}/cancel").json() == http.get("/v1/jobs").json()["items"][0]
            assert not any(each.done() for each in slow)
        finally:
            go_on.set()
    assert {each.result().status_code for each in slow} == {201, 202}


@pytest.mark.parametrize("announced", [True, False], ids=["announced", "chunked"])
def test_unfinished_uploads_count_against_the_cap(start, monkeypatch, announced):
    monkeypatch.setattr("decoct_app.api.uploads.BATCH_BYTES", 1)
    content = npz()
    http = start(DECOCT_API_KEYS=KEYS, DECOCT_KEY_BYTES=str(5 * len(content) // 2))
    length = {"Content-Length": str(len(content))} if announced else {}

    async def post(key, body):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(http.app), base_url=str(http.base_url)) as client:
            return await client.post("/v1/datasets?name=a.npz", content=body, headers=key | length)

    async def all_but_the_end(meanwhile):
        yield content[:-1]
        await meanwhile()
        yield content[-1:]

    async def third():
        assert "in progress" in refusal(await post(ANN, content), 413, "storage_quota")
        assert (await post(BOB, content)).status_code == 201

    async def second():
        refusal(await post(ANN, broken(third)), 422, "invalid_input")

    async def broken(meanwhile):
        yield bytes(len(content) - 1)
        await meanwhile()
        yield b"0"

    assert http.portal.call(post, ANN, all_but_the_end(second)).status_code == 201
    statuses = [http.post("/v1/datasets?name=a.npz", content=content, headers=ANN).status_code for _ in range(2)]
    assert statuses == [201, 413]  # the refused uploads hold nothing
