"""The compose file and the Dockerfile, without a Docker engine: their commands and variables run as plain processes."""

import json
import re
import secrets
import shutil
import signal
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from backing import fresh, redis_server, require
from services import (
    COMPUTE,
    PATIENCE,
    answers,
    client,
    decoct,
    environment,
    free_port,
    points,
    submit,
    until,
    upload,
    wait,
)

ROOT = Path(__file__).parents[3]
STAGES = dict(re.findall(r"^FROM \S+ AS (\S+)\n(.*?)(?=^FROM|\Z)", (ROOT / "Dockerfile").read_text(), re.M | re.S))
KEY = secrets.token_hex(16)


def compose(folder, profiles=("cpu", "gpu"), **variables):
    """In `folder`, so that a developer's own .env is not read."""
    program = require(shutil.which("docker-compose"), "needs docker-compose")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    command = [program, *(f"--profile={each}" for each in profiles), "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


def test_the_compose_file_has_no_secret_and_publishes_only_the_api(tmp_path):
    needed = {"POSTGRES_PASSWORD": "given", "DECOCT_API_KEYS": f"ann:{KEY}"}
    for name in needed:
        assert name in compose(tmp_path, **{**needed, name: ""}).stderr
    services = json.loads(compose(tmp_path, **needed).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert all("healthcheck" in service and service["volumes"] for service in services.values())
    for name in ("api", "worker", "gpu-worker"):
        assert Path(services[name]["build"]["context"]) == tmp_path
        assert re.search(r"^USER [1-9]\d*\n(?!RUN)", STAGES[services[name]["build"]["target"]], re.M)


@pytest.mark.parametrize(("profiles", "worker"), [((), "worker"), (("gpu",), "gpu-worker")])
def test_one_container_divides_the_machine_among_all_workers(tmp_path, profiles, worker):
    (tmp_path / ".env").write_text(f"POSTGRES_PASSWORD=given\nDECOCT_API_KEYS=ann:{KEY}\nDECOCT_CPU_WORKERS=2\n")
    services = json.loads(compose(tmp_path, profiles).stdout)["services"]
    assert set(services) == {"api", "postgres", "redis", worker}
    assert services[worker]["environment"]["DECOCT_CPU_WORKERS"] == "2"


def test_what_the_dockerfile_copies_builds_a_whole_wheel(tmp_path):
    allowed = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M)
    for line in re.findall(r"^COPY (.+) \S+$", STAGES["base"] + STAGES["build"], re.M):
        for source in line.split():
            assert source in allowed
            (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, tmp_path / source)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "--target", "wheel"], cwd=tmp_path, check=True)
    wheel = zipfile.ZipFile(next(tmp_path.glob("dist/*.whl")))
    assert {"decoct_worker/migrations/env.py", "decoct_app/web/assets/index.html"} <= set(wheel.namelist())
    metadata = next(wheel.read(name) for name in wheel.namelist() if name.endswith("/METADATA"))
    assert b"Provides-Extra: pretrained" in metadata

    listing = re.search(r"^RUN python (-c .*?) > /dist/api.txt", STAGES["build"], re.M | re.S)[1]
    libraries = subprocess.check_output(["sh", "-c", f'"$0" {listing}', sys.executable], cwd=tmp_path, text=True)
    assert "fastapi" in libraries
    assert "torch" not in libraries


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Compose's API and two of its workers, which share no folder, on the real servers."""
    folder, port = tmp_path_factory.mktemp("fleet"), free_port()
    with fresh() as servers, ExitStack() as stack:
        database = httpx.URL(servers.pop("DECOCT_DATABASE_URL"))
        del servers["DECOCT_BROKER_URL"]
        broker, own = stack.enter_context(redis_server())  # one that a test may kill
        quick = {"DECOCT_LEASE_SECONDS": "4", "DECOCT_SWEEP_SECONDS": "0.5", "DECOCT_CPU_WORKERS": "1"}
        (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in (servers | quick).items()))
        text = compose(folder, POSTGRES_PASSWORD=database.password, DECOCT_API_KEYS=f"ann:{KEY}").stdout
        for inside, here in {
            "postgres:5432/decoct": f"127.0.0.1:{database.port}{database.path}",
            "redis://redis:6379/0": own["DECOCT_BROKER_URL"],
            '"0.0.0.0"': '"127.0.0.1"',
            '"8000"': f'"{port}"',
            "127.0.0.1:8000": f"127.0.0.1:{port}",
        }.items():
            text = text.replace(inside, here)
        services = json.loads(text)["services"]

        def start(name, place):
            program, *arguments = services[name]["command"]
            assert program == "decoct"
            return stack.enter_context(decoct(folder / place, *arguments, **services[name]["environment"]))

        api, workers = start("api", "api"), [start("worker", place) for place in ("one", "two")]
        http = stack.enter_context(client(port))
        http.headers["Authorization"] = f"Bearer {KEY}"
        until(lambda: answers(http, "/ready", api, *workers) and http.get("/ready").json()["workers"]["cpu"] == 2)
        dataset = upload(http)
        parts = {"folder": folder, "services": services, "broker": broker, "api": api, "workers": workers, "http": http}
        yield SimpleNamespace(**parts, dataset=dataset, expected=points(http, submit(http, dataset)))


def held_job(fleet):
    """A job that its worker keeps running, since that one's compute process is frozen, and that worker."""
    until(lambda: fleet.http.get("/ready").json().get("workers", {}).get("cpu") == 2)
    computes = {worker: worker.running(COMPUTE)[0] for worker in fleet.workers}
    for compute in computes.values():
        compute.suspend()
    job = submit(fleet.http, fleet.dataset)
    holder = until(lambda: next((worker for worker in fleet.workers if job in worker.log.read_text()), None))
    for worker, compute in computes.items():
        if worker is not holder:
            compute.resume()
    return job, holder


def test_the_health_checks_pass(fleet):
    for name in ("api", "worker"):
        _, program, *arguments = fleet.services[name]["healthcheck"]["test"]
        variables = environment(**fleet.services[name]["environment"])
        command = [Path(sys.executable).with_name(program), *arguments]
        assert subprocess.run(command, env=variables, cwd=fleet.folder).returncode == 0


def test_a_job_reuses_an_encoder_through_the_shared_store(fleet):
    http = fleet.http
    lender = wait(http, submit(http, fleet.dataset, p=2))["id"]
    job = wait(http, submit(http, fleet.dataset, encoder_from=lender, test_dataset_id=upload(http)))
    assert (job["status"], job["diagnostics"]["p"]) == ("succeeded", 2)


def test_jobs_and_workers_outlive_a_broker_that_forgets_everything(fleet):
    """It dies while both workers have a message that they can then not acknowledge."""
    http, computes = fleet.http, [worker.running(COMPUTE)[0] for worker in fleet.workers]
    for compute in computes:
        compute.suspend()
    running = [wait(http, submit(http, fleet.dataset), ["running"])["id"] for _ in computes]
    queued = [submit(http, fleet.dataset) for _ in range(2)]
    fleet.broker.kill()
    queued.append(submit(http, fleet.dataset))
    for compute in computes:
        compute.resume()
    assert [points(http, job) for job in running] == [fleet.expected] * 2
    until(lambda: all("Couldn't ack" in worker.log.read_text() for worker in fleet.workers))
    fleet.broker.start()
    assert [points(http, job) for job in queued] == [fleet.expected] * 3


def test_a_busy_worker_keeps_no_job_from_an_idle_one(fleet):
    job, holder = held_job(fleet)
    others = [submit(fleet.http, fleet.dataset) for _ in range(4)]
    assert [points(fleet.http, each) for each in others] == [fleet.expected] * 4
    holder.running(COMPUTE)[0].resume()
    assert wait(fleet.http, job)["attempts"] == 1


def test_a_job_outlives_a_killed_api_and_its_repeat_finds_it(fleet):
    http, request = fleet.http, {"dataset_id": fleet.dataset, "method": "bdc", "m": 9, "effort": "low"}
    repeat = partial(http.post, "/v1/jobs", json={**request, "evaluate": False}, headers={"Idempotency-Key": "a"})
    job = repeat().json()["id"]
    fleet.api.kill()
    fleet.api.start()
    until(lambda: answers(http, "/ready", fleet.api))
    assert (repeat().json()["id"], points(http, job), wait(http, job)["attempts"]) == (job, fleet.expected, 1)


def test_a_frozen_workers_job_is_finished_by_another_and_only_once(fleet):
    job, holder = held_job(fleet)
    holder.signal_all(signal.SIGSTOP)
    finished = wait(fleet.http, job)
    holder.signal_all(signal.SIGCONT)
    until(lambda: any(job in line and "without a result" in line for line in holder.log.read_text().splitlines()))
    assert (finished["status"], finished["attempts"]) == ("succeeded", 2)
    assert (fleet.http.get(f"/v1/jobs/{job}").json(), points(fleet.http, job)) == (finished, fleet.expected)


def test_a_killed_worker_is_replaced_and_takes_its_child_along(fleet):
    job, holder = held_job(fleet)
    [compute], [worker] = holder.running(COMPUTE), holder.running("decoct_worker.worker")
    worker.kill()
    compute.resume()
    assert (wait(fleet.http, job)["attempts"], points(fleet.http, job)) == (2, fleet.expected)
    until(lambda: not compute.is_running() or compute.status() == "zombie")
    until(lambda: holder.log.read_text().count("worker ready") == 2)


def test_sigterm_hands_the_job_to_another_worker_without_using_an_attempt(fleet):
    job, holder = held_job(fleet)
    holder.process.terminate()
    assert holder.process.wait() == 0
    assert (wait(fleet.http, job)["attempts"], points(fleet.http, job)) == (1, fleet.expected)
    assert fleet.http.get("/ready").json()["workers"]["cpu"] == 1


def test_cancelling_stops_running_jobs_and_a_queued_one_never_starts(fleet):
    """It comes late, since the frozen compute processes are killed and new ones take long to warm up."""
    http, computes = fleet.http, [each for worker in fleet.workers for each in worker.running(COMPUTE)]
    assert computes
    for compute in computes:
        compute.suspend()
    running = [wait(http, submit(http, fleet.dataset), ["running"])["id"] for _ in computes]
    jobs = [submit(http, fleet.dataset), *running]
    assert {http.post(f"/v1/jobs/{job}/cancel").json()["status"] for job in jobs} == {"cancelled"}
    until(lambda: not any(each.is_running() for each in computes))
    ended = [(job["status"], job["attempts"]) for job in (wait(http, each) for each in jobs)]
    assert ended == [("cancelled", 0), *[("cancelled", 1)] * len(running)]


def test_a_gpu_worker_without_its_card_stops_and_says_why(fleet):
    service = fleet.services["gpu-worker"]
    variables = service["environment"] | {"DECOCT_GPUS": "99", "DECOCT_CPU_WORKERS": ""}
    with decoct(fleet.folder / "gpu", *service["command"][1:], **variables) as worker:
        assert worker.process.wait(PATIENCE) == 1
    assert "no such GPU" in worker.log.read_text()
