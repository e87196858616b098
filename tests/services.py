"""Starts the service as real processes on loopback, and drives it."""

import io
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import psutil

PATIENCE = 240  # seconds; only a failing test waits this long
COMPUTE = "decoct_worker.compute"
FINAL = ("succeeded", "failed", "cancelled")


def free_ports(count):
    with ExitStack() as probes:
        return [probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def free_port():
    return free_ports(1)[0]


def until(condition, seconds=PATIENCE):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return value


def environment(**variables):
    """This process's variables, without any that could point the service at something real."""
    kept = {name: value for name, value in os.environ.items() if not name.upper().startswith(("DECOCT_", "AWS_"))}
    return {**kept, "NO_PROXY": ",".join(["127.0.0.1", kept.get("NO_PROXY", "")]), **variables}


class Process:
    """A program with a log file, which can be stopped and started again."""

    def __init__(self, command, log, **options):
        self.command, self.log, self._options = [str(each) for each in command], Path(log), options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = psutil.Popen(self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._options)

    def check(self):
        assert self.process.poll() is None, f"{self.command} has ended:\n{self.log.read_text(errors='replace')}"

    def tree(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def running(self, module):
        """Those of its processes that run `module`."""
        found = []
        for each in self.tree():
            with suppress(psutil.NoSuchProcess):
                found += [each] * (module in each.cmdline())
        return found

    def signal_all(self, number):
        for each in self.tree():
            with suppress(psutil.NoSuchProcess):
                each.send_signal(number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def decoct(folder, *arguments, prefix=(), **variables):
    """Runs `decoct ARGUMENTS` with its data and log in `folder`."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    command = [*prefix, sys.executable, "-m", "decoct_app.cli", *arguments]
    variables = environment(**{"DECOCT_DATA_DIR": f"{folder}/data", **variables})
    return Process(command, f"{folder}/decoct.log", env=variables, cwd=folder)


def client(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False)


def answers(http, path="/ready", *processes):
    for each in processes:
        each.check()
    with suppress(httpx.TransportError):
        return http.get(path).is_success


@dataclass
class Server:
    url: str
    http: httpx.Client
    process: Process


@contextmanager
def serving(folder, **variables):
    """Runs `decoct serve` on a free port, with its data in `folder` and `variables` set, until the block ends."""
    port = free_port()
    with decoct(folder, "serve", "--port", port, **variables) as process, client(port) as http:
        until(lambda: answers(http, "/ready", process))
        yield Server(f"http://127.0.0.1:{port}", http, process)


def npz(rows=200, width=6, seed=0):
    """A file of three overlapping classes."""
    y, file = np.arange(rows) % 3, io.BytesIO()
    np.savez(file, x=np.random.default_rng(seed).standard_normal((rows, width), np.float32) + y[:, None], y=y)
    return file.getvalue()


def upload(http, content=None, name="train.npz", **query):
    reply = http.post("/v1/datasets", params={"name": name, **query}, content=npz() if content is None else content)
    assert reply.status_code == 201, reply.text
    return reply.json()["id"]


def submit(http, dataset, **options):
    """By default, a job that takes a moment."""
    quick = {"method": "bdc", "m": 9, "effort": "low", "evaluate": False}
    reply = http.post("/v1/jobs", json={"dataset_id": dataset, **quick, **options})
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def wait(http, job, statuses=FINAL):
    """The job, once it has one of `statuses` or has ended."""

    def reached():
        record = http.get(f"/v1/jobs/{job}").raise_for_status().json()
        return record["status"] in (*statuses, *FINAL) and record

    return until(reached)


def points(http, job):
    """The job's points.npy, once it has succeeded."""
    record = wait(http, job)
    assert record["status"] == "succeeded", record["error"]
    return http.get(f"/v1/jobs/{job}/artifacts/points.npy").raise_for_status().content


def refusal(reply, status, code):
    """Checks that `reply` is this problem, and gives its words."""
    assert reply.headers["content-type"] == "application/problem+json", reply.text
    problem = reply.json()
    assert (reply.status_code, problem["status"], problem["code"]) == (status, status, code), reply.text
    return problem["detail"]
