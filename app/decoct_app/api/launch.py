"""The three ways to run the service: the API, the workers, or both on one machine."""

import logging
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import uvicorn
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError

from decoct.errors import DecoctError, InputError
from decoct_app.api.access import is_loopback
from decoct_worker.backend import Backend
from decoct_worker.logs import configure_logs
from decoct_worker.scratch import exclusive
from decoct_worker.settings import Settings
from decoct_worker.supervisor import supervise
from decoct_worker.sweeper import sweep_after_restart

log = logging.getLogger(__name__)

APP = "decoct_app.api.app:create_app"
UVICORN: dict[str, Any] = {
    "factory": True,
    "log_config": None,
    "access_log": False,  # it would be nearly all polls; what changes anything is logged by name
    "timeout_graceful_shutdown": 3,  # an open event stream would hold the server for good
    "timeout_keep_alive": 75,  # longer than clients and proxies keep a connection, so it never closes under them
    "ws": "none",
}
NO_START = "The worker cannot start. The log above says why."


def run_api(host: str, port: int, processes: int) -> None:
    backend = _backend()
    url = _address(backend.settings, host, port)
    _prepare(backend)
    log.info("listening", extra={"url": url})
    uvicorn.run(APP, host=host, port=port, workers=processes, **UVICORN)


def run_workers() -> None:
    stopping, backend = _stop_on_signal(), _backend()
    _prepare(backend)
    if not supervise(backend.settings, stopping):
        raise DecoctError(NO_START)


def run_both(host: str, port: int) -> None:
    stopping, backend = _stop_on_signal(), _backend()
    settings = backend.settings
    url = _address(settings, host, port)
    with ExitStack() as stack:
        try:
            stack.enter_context(exclusive(settings.data_dir))
        except BlockingIOError:
            raise DecoctError(f"Another server is using {settings.data_dir}. Stop it, or give --data-dir.") from None
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = stack.enter_context(socket.create_server((host, port), family=family))
        _prepare(backend)
        if backend.database.embedded:  # the lock shows that the last server is gone
            sweep_after_restart(backend)
        server = uvicorn.Server(uvicorn.Config(APP, **UVICORN))
        workers = stack.enter_context(ThreadPoolExecutor(1)).submit(supervise, settings, stopping)
        workers.add_done_callback(lambda _: setattr(server, "should_exit", True))
        stack.callback(stopping.set)
        log.info(f"decoct is at {url}. Press Ctrl-C to stop it.", extra={"data_dir": str(settings.data_dir)})
        server.run([listener])
    if not workers.result():
        raise DecoctError(NO_START)


def worker_is_alive() -> bool:
    """Whether a worker on this machine is warm and reaches the database."""
    return any(worker.host == socket.gethostname() for worker in _backend().roster.alive())


def _backend() -> Backend:
    try:
        settings = Settings()
    except ValidationError as error:
        # Without the values, which may be secret.
        faults = (f"DECOCT_{'_'.join(map(str, each['loc'])).upper()}: {each['msg']}." for each in error.errors())
        raise InputError(" ".join(faults).replace("Value error, ", "")) from None
    configure_logs(settings)
    return Backend(settings)


def _prepare(backend: Backend) -> None:
    try:
        backend.prepare()
    except OperationalError as error:
        raise DecoctError(f"The database cannot be used: {error.orig}") from None


def _address(settings: Settings, host: str, port: int) -> str:
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    if not settings.api_keys and not is_loopback(authority):
        raise InputError(f"Listening on {host} needs API keys. Set DECOCT_API_KEYS, or leave --host out.")
    return f"http://{authority}"


def _stop_on_signal() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping
