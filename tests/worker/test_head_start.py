"""A CPU worker's runner without its child, beside a GPU worker that the test plays."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from backends import add_dataset, add_job, latest
from decoct_worker.runner import Runner
from services import PATIENCE, until


@pytest.fixture
def cpu(backend, monkeypatch):
    for name in ("_start_child", "_keep_warm"):
        monkeypatch.setattr(Runner, name, lambda _: None)
    monkeypatch.setattr(Runner, "_attempt", lambda *_: {"diagnostics": {}, "artifacts": [], "seconds": {}})
    monkeypatch.setattr("decoct_worker.head_start.HEAD_START_SECONDS", PATIENCE)
    backend.roster.renew("gpu", "cuda", 2**30)
    return Runner(backend, 2**30, threading.Event())


def test_an_idle_gpu_worker_gets_the_first_job_and_the_cpu_the_second(backend, cpu):
    jobs = [add_job(backend, add_dataset(backend), {"device": "auto"}) for _ in range(2)]
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(cpu.run_next, "any")
        until(lambda: backend.broker.size("cuda"))
        backend.leases.claim("any", "gpu")
        work.result()
    assert [latest(backend, job).worker_id for job in jobs] == ["gpu", cpu.id]


def test_a_job_for_the_cpu_is_not_offered(backend, cpu):
    job = add_job(backend, add_dataset(backend), {"device": "cpu"})
    cpu.run_next("any")
    assert (latest(backend, job).worker_id, backend.broker.size("cuda")) == (cpu.id, 0)


def test_a_gpu_worker_that_does_not_answer_keeps_no_job_waiting(backend, cpu, monkeypatch):
    monkeypatch.setattr("decoct_worker.head_start.HEAD_START_SECONDS", 0.1)
    job = add_job(backend, add_dataset(backend), {"device": "auto"})
    cpu.run_next("any")
    assert (latest(backend, job).worker_id, backend.broker.size("cuda")) == (cpu.id, 1)
