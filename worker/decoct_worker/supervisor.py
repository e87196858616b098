"""Starts this machine's workers, each with its own card or share of the cores, and starts again any that dies."""

import logging
import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Event

import psutil

from decoct.machine import machine_bytes, machine_cores
from decoct_worker.child import python_command
from decoct_worker.settings import Settings

log = logging.getLogger(__name__)

CHECK_SECONDS = 0.5
JOBS_SHARE = 0.9  # of the memory, so that a worker finds a job too large before the kernel does
STOP_SECONDS = 8  # for handing jobs back; Docker kills after 10


@dataclass(frozen=True)
class Place:
    """One worker's part of the machine."""

    device: str  # "auto" takes the first card if there is one
    memory_bytes: int
    environment: dict[str, str]

    def start(self) -> subprocess.Popen[bytes]:
        command = python_command("decoct_worker.worker", self.device, str(self.memory_bytes))
        return subprocess.Popen(command, env={**os.environ, **self.environment}, stdin=subprocess.PIPE)


def plan(settings: Settings, cores: int, memory_bytes: int) -> list[Place]:
    """Divides the machine. Without `gpus` or `cpu_workers`, one worker has all of it."""
    devices = [("cuda", {"CUDA_VISIBLE_DEVICES": card}) for card in settings.gpus]
    devices += [("cpu", {"CUDA_VISIBLE_DEVICES": ""})] * (settings.cpu_workers or 0)
    devices = devices or [("auto", {})]
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, cores // len(devices)))  # torch heeds MKL's over it
    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    limits = {name: os.environ.get(name, threads) for name in names}
    share = settings.job_memory_bytes or memory_bytes // len(devices)
    return [Place(device, share, {**limits, **card}) for device, card in devices]


def supervise(settings: Settings, stopping: Event) -> bool:
    """Keeps the workers running until `stopping` is set. Returns False sooner if one cannot start at all."""
    cores = min(machine_cores(), psutil.cpu_count(logical=False) or 1)  # a core's second thread slows matmul
    places = plan(settings, cores, int(JOBS_SHARE * machine_bytes()))
    workers = [place.start() for place in places]
    try:
        while not stopping.wait(CHECK_SECONDS):
            for index, worker in enumerate(workers):
                if (status := worker.poll()) == os.EX_CONFIG:
                    return False
                if status is not None:
                    log.warning("a worker ended, and is started again", extra={"status": status})
                    workers[index] = places[index].start()
        return True
    finally:
        _stop(workers)


def _stop(workers: list[subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for worker in workers:
        worker.terminate()
    for worker in workers:
        with suppress(subprocess.TimeoutExpired):
            worker.wait(deadline - time.monotonic())
        worker.kill()
        worker.wait()
