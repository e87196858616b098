"""One Celery worker, which runs one job at a time. Its arguments are the device it must have and its memory.

The pool is `solo`: the task only watches the runner's child, which already gives what a pool of processes would.
"""

import logging
import os
import signal
import sys
import threading

from celery.worker import state

from decoct_worker.backend import Backend
from decoct_worker.broker import QUEUES, TASK, celery_name
from decoct_worker.child import Died
from decoct_worker.logs import configure_logs
from decoct_worker.records import Queue
from decoct_worker.runner import Runner
from decoct_worker.settings import Settings
from decoct_worker.sweeper import repeat, start_sweeping

log = logging.getLogger("decoct_worker.worker")


def main(device: str, memory_bytes: int) -> int:
    """Returns `os.EX_CONFIG` where starting again would not help."""
    settings, stopping = Settings(), _stop_on_request()
    configure_logs(settings)
    backend = Backend(settings)
    try:
        runner = Runner(backend, memory_bytes, stopping)
    except Died as death:
        log.error("the worker could not warm up", extra={"cause": death.failure.detail})
        return os.EX_CONFIG if death.status > 0 else os.EX_TEMPFAIL
    try:
        if stopping.is_set():
            return os.EX_OK
        if device not in ("auto", runner.device):
            log.error("torch finds no such GPU", extra={"gpu": os.environ.get("CUDA_VISIBLE_DEVICES")})
            return os.EX_CONFIG
        return _consume(backend, runner, memory_bytes, stopping)
    finally:
        runner.close()


def _consume(backend: Backend, runner: Runner, memory_bytes: int, stopping: threading.Event) -> int:
    app = backend.broker.app

    @app.task(name=TASK)  # type: ignore[untyped-decorator]
    def run_next(queue: Queue) -> None:
        runner.run_next(queue)

    worker = app.WorkController(
        queues=[celery_name(queue) for queue in QUEUES if queue in ("any", runner.device)],
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    start_sweeping(backend, stopping, storage=False)
    beat = backend.settings.lease_seconds / 4
    presence = repeat(lambda: backend.roster.renew(runner.id, runner.device, memory_bytes), beat, stopping)
    log.info("worker ready", extra={"device": runner.device, "memory_bytes": memory_bytes})
    worker.start()
    stopping.set()
    presence.join()
    backend.roster.leave(runner.id)
    return worker.exitcode or os.EX_OK


def _stop_on_request() -> threading.Event:
    """An event that is set by SIGTERM, by Ctrl-C, or by the supervisor's end, which closes standard input."""
    stopping = threading.Event()

    def wait_for_supervisor() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop()

    def stop(*_: object) -> None:
        state.should_stop = os.EX_OK
        stopping.set()

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=wait_for_supervisor, daemon=True).start()
    return stopping


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2])))
