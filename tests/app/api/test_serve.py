"""`decoct serve` as a user runs it. A frozen compute process stands for a job that takes long."""

import hashlib
import io
import json
import signal
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from decoct import load
from services import COMPUTE, PATIENCE, answers, decoct, free_port, points, serving, submit, until, upload, wait


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("serve")


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder, DECOCT_SWEEP_SECONDS="0.5", DECOCT_LEASE_SECONDS="3600") as server:
        yield server


def stuck_job(server):
    [compute] = server.process.running(COMPUTE)
    compute.suspend()
    return wait(server.http, submit(server.http, upload(server.http)), ["running"])["id"]


def start_again(server):
    server.process.start()
    until(lambda: answers(server.http, "/ready", server.process))


def test_one_request_takes_a_job_to_its_end(server):
    http = server.http
    request = {"dataset_id": upload(http), "method": "ld", "ipc": 2, "effort": "low"}
    reply = http.post("/v1/jobs", json=request, headers={"Prefer": "wait=60"})
    job = reply.json()
    assert (reply.status_code, job["status"], job["progress"]["fraction"]) == (200, "succeeded", 1)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    files = {each["name"]: http.get(each["url"]).content for each in job["artifacts"]}
    assert [hashlib.sha256(each).hexdigest() for each in files.values()] == [a["sha256"] for a in job["artifacts"]]
    assert np.load(io.BytesIO(files["points.npy"])).shape == (6, 6)
    assert json.loads(files["diagnostics.json"]) == job["diagnostics"]
    assert set(zipfile.ZipFile(io.BytesIO(files["bundle.zip"])).namelist()) == set(files) - {"bundle.zip"}

    def logged():
        lines = map(json.loads, server.process.log.read_text().splitlines())
        return {line["message"] for line in lines if line.get("job_id") == job["id"]}

    until(lambda: logged() == {"job queued", "job started", "job succeeded"})


def test_compact_zip_has_the_reported_size_and_loads(server, tmp_path):
    job = wait(server.http, submit(server.http, upload(server.http)))
    content = server.http.get(f"/v1/jobs/{job['id']}/artifacts/compact.zip").content
    assert len(content) == job["diagnostics"]["bytes"]["output"]
    (tmp_path / "compact.zip").write_bytes(content)
    expected = np.load(io.BytesIO(points(server.http, job["id"])))
    np.testing.assert_array_equal(load(tmp_path / "compact.zip").points, expected)


def test_a_test_dataset_is_read_as_it_was_uploaded(server, plants_xlsx):
    http, book = server.http, plants_xlsx.read_bytes()
    train, test = (upload(http, book, "plants.xlsx", sheet=sheet) for sheet in ("spring", "autumn"))
    job = wait(http, submit(http, train, test_dataset_id=test, label="species", evaluate=True))
    assert (job["diagnostics"]["rows"], job["diagnostics"]["scores"]["test_rows"]) == (200, 100)


def test_a_job_takes_group_and_keep(server):
    http, x = server.http, np.random.default_rng(0).standard_normal(1200)
    visits = pd.DataFrame({"patient": np.arange(1200) // 3, "dose": x, "cured": x > 0}).to_csv(index=False)
    options = {"m": None, "keep": 0.5, "group": "patient", "label": "cured", "learner": "linear", "evaluate": True}
    figures = wait(http, submit(http, upload(http, visits.encode(), "visits.csv"), **options))["diagnostics"]
    assert figures["m"] == min(each["m"] for each in figures["m_curve"] if each["kept"] >= 0.5)
    assert figures["scores"]["test_rows"] == 3 * figures["scores"]["independent_rows"]


def test_events_follow_a_job_to_its_end(server):
    job, events = stuck_job(server), []
    with server.http.stream("GET", f"/v1/jobs/{job}/events") as stream:
        for line in stream.iter_lines():
            if line.startswith("data:"):
                events.append(json.loads(line.removeprefix("data:")))
                server.process.running(COMPUTE)[0].resume()
    assert (events[0]["status"], events[-1]["status"]) == ("running", "succeeded")
    fractions = [each["progress"]["fraction"] for each in events]
    assert fractions == sorted(fractions)


@pytest.mark.skipif(not psutil.LINUX, reason="reads the processes' memory maps")
def test_only_the_compute_process_loads_torch(server):
    submit(server.http, upload(server.http, b"a,b\n" + b"1,x\n2,y\n3,x\n" * 9, "table.csv"))
    loaded = [each for each in server.process.tree() if "libtorch" in Path(f"/proc/{each.pid}/maps").read_text()]
    assert loaded == server.process.running(COMPUTE) != []


def test_delivered_messages_are_pruned(server, folder):
    wait(server.http, submit(server.http, upload(server.http)))
    with closing(sqlite3.connect(folder / "data" / "broker.db")) as broker:
        until(lambda: broker.execute("SELECT count(*) FROM kombu_message").fetchall() == [(0,)])


def test_an_upload_that_breaks_off_leaves_nothing(server, folder):
    scratch = folder / "data" / "scratch"

    def body():
        yield b"a,b\n"
        until(lambda: list(scratch.glob("*/partial")))
        raise KeyError

    with pytest.raises(KeyError):
        server.http.post("/v1/datasets?name=cut.csv", content=body())
    until(lambda: not list(scratch.iterdir()))
    assert "cut.csv" not in server.http.get("/v1/datasets").text


def test_a_second_server_on_the_same_folder_is_refused(server, folder, tmp_path):
    with decoct(tmp_path, "serve", "--port", free_port(), "--data-dir", folder / "data") as second:
        assert second.process.wait() == 1
        assert "Another server is using" in second.log.read_text()


def test_ctrl_c_hands_the_job_back_and_a_kill_loses_nothing(server):
    http = server.http
    calm = wait(http, submit(http, upload(http)))["id"]

    job, processes = stuck_job(server), server.process.tree()
    with http.stream("GET", f"/v1/jobs/{job}/events"):  # an open stream must not hold the server
        server.process.signal_all(signal.SIGINT)
        assert server.process.process.wait() == 0
    assert not any(each.is_running() for each in processes)
    start_again(server)
    assert (wait(http, job)["attempts"], points(http, job)) == (1, points(http, calm))

    job = stuck_job(server)
    server.process.kill()
    start_again(server)  # the lease has an hour to run, and is not waited for
    assert (wait(http, job)["attempts"], points(http, job)) == (2, points(http, calm))


@pytest.mark.parametrize(
    ("arguments", "variables", "words"),
    [
        (["serve", "--host", "0.0.0.0"], {}, "needs API keys"),
        (["api", "--host", "0.0.0.0"], {}, "needs API keys"),
        (["api"], {"DECOCT_API_KEYS": "ann:hidden"}, "DECOCT_API_KEYS: should be NAME:SECRET"),
    ],
)
def test_unsafe_settings_are_refused(tmp_path, arguments, variables, words):
    with decoct(tmp_path, *arguments, **variables) as command:
        assert command.process.wait(PATIENCE) == 2
    assert words in command.log.read_text()
    assert "hidden" not in command.log.read_text()
