"""Real jobs in a real child. A frozen child stands for a library call that never returns."""

import hashlib
import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from backends import OWNER, add_dataset, add_job, keys, latest, prepared
from decoct_worker.runner import Runner
from services import npz, until

SLOW = {"m": 3000, "effort": "high", "encoder": "autoencoder", "p": 16, "evaluate": True}


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    with prepared(tmp_path_factory.mktemp("runner"), DECOCT_ATTEMPTS="2") as backend:
        yield backend


@pytest.fixture(scope="module")
def runner(backend):
    runner = Runner(backend, memory_bytes=2**34, stopping=threading.Event())
    yield runner
    runner.close()


@pytest.fixture(scope="module")
def dataset(backend):
    return add_dataset(backend)


@pytest.fixture(scope="module")
def large(backend):
    return add_dataset(backend, npz(rows=50_000, width=64))


@pytest.fixture
def run(backend, runner):
    def run(dataset, options=None, **fields):
        job = add_job(backend, dataset, options, **fields)
        runner.run_next("any")
        return latest(backend, job)

    return run


@pytest.fixture(autouse=True)
def _the_worker_goes_on(backend, run, dataset):
    yield
    assert run(dataset).status == "succeeded"
    assert list(backend.settings.scratch_dir.iterdir()) == []


def child():
    [process] = [each for each in psutil.Process().children() if "decoct_worker.compute" in each.cmdline()]
    return process


@contextmanager
def running(backend, runner, job):
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(runner.run_next, "any")
        until(lambda: latest(backend, job).status != "queued")
        yield
        work.result()


def stored(backend, job, name):
    return (backend.settings.data_dir / "files" / job.prefix / name).read_bytes()


def test_artifacts_are_stored_as_listed_and_a_rerun_is_the_same(backend, run, dataset):
    first, _, again = run(dataset), run(dataset, {"method": "ld", "seed": 5}), run(dataset)
    for artifact in first.artifacts:
        content = stored(backend, first, artifact["name"])
        assert (len(content), hashlib.sha256(content).hexdigest()) == (artifact["size"], artifact["sha256"])
    assert np.load(io.BytesIO(stored(backend, first, "points.npy"))).shape == (9, 6)
    assert stored(backend, first, "points.npy") == stored(backend, again, "points.npy")


def test_an_earlier_encoder_and_a_test_set_reach_the_core(backend, run, dataset):
    lender, test = run(dataset, {"p": 2}), add_dataset(backend, npz(rows=77, seed=1))
    job = run(dataset, {"evaluate": True}, encoder_from=lender.id, test_dataset_id=test.id)
    assert (job.diagnostics["p"], job.diagnostics["scores"]["test_rows"]) == (2, 77)
    assert stored(backend, job, "encoder.safetensors") == stored(backend, lender, "encoder.safetensors")
    for name in ("manifest.json", "diagnostics.json", "report.html"):
        assert bytes(backend.settings.data_dir) not in stored(backend, job, name)


def test_bad_input_fails_at_once_with_its_cause(backend, run):
    file = io.BytesIO()
    np.save(file, np.where(np.arange(60).reshape(20, 3) == 22, np.nan, np.arange(60).reshape(20, 3)))
    job = run(add_dataset(backend, file.getvalue(), "holes.npy"))
    assert (job.status, job.attempts, job.error["code"]) == ("failed", 1, "invalid_input")
    assert "nan" in job.error["detail"].lower()


def test_cancelling_stops_the_work(backend, runner, large):
    job = add_job(backend, large, SLOW)
    with running(backend, runner, job):
        until(lambda: latest(backend, job).stage == "encode")
        backend.store(OWNER).cancel(job.id)
    assert latest(backend, job).status == "cancelled"
    assert not any(job.id in key for key in keys(backend))


def test_cancelling_kills_a_child_that_does_not_listen(backend, runner, dataset):
    stuck, job = child(), add_job(backend, dataset)
    stuck.suspend()
    with running(backend, runner, job):
        backend.store(OWNER).cancel(job.id)
    assert not stuck.is_running()


def test_the_time_limit(backend, run, large, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(backend, "settings", backend.settings.model_copy(update={"job_seconds": 0.5}))
        job = run(large, SLOW)
    assert (job.status, job.error["code"]) == ("failed", "time_limit")
    assert "0.5 s" in job.error["detail"]


def test_a_job_that_outgrows_its_memory_fails_at_once(runner, run, large, monkeypatch):
    memory = child().memory_info()
    with monkeypatch.context() as patch:
        patch.setattr(runner, "_memory_bytes", memory.rss - getattr(memory, "shared", 0) + 2**20)
        job = run(large, SLOW)
    assert (job.status, job.attempts, job.error["code"]) == ("failed", 1, "out_of_memory")


def test_a_job_whose_child_is_killed_each_time_ends_as_failed(backend, runner, large):
    job = add_job(backend, large, SLOW)
    for status in ("queued", "failed"):
        with running(backend, runner, job):
            child().kill()
        assert latest(backend, job).status == status
    assert latest(backend, job).error["code"] == "out_of_memory"


def test_a_job_killed_at_the_cgroups_limit_is_not_tried_again(backend, runner, large, monkeypatch):
    job = add_job(backend, large, SLOW)
    with monkeypatch.context() as patch:
        patch.setattr("decoct_worker.runner.memory_kills", iter([3, 4]).__next__)
        with running(backend, runner, job):
            child().kill()
    ended = latest(backend, job)
    assert (ended.status, ended.attempts, ended.error["code"]) == ("failed", 1, "out_of_memory")


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux sets another process's limits")
def test_a_disk_that_takes_no_more_fails_the_job(run, dataset):
    process = child()
    soft, hard = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (10, hard))
    try:
        job = run(dataset)
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, (soft, hard))
    assert (job.status, job.attempts, job.error["code"]) == ("failed", 1, "out_of_disk")
