"""A warm process that does one piece of work at a time for its parent.

Users' files are only ever opened in one. It can be killed when a library call will not return, it may crash without
harm, and however long it holds the GIL, its parent's heartbeats go on. The two exchange JSON.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NoReturn

import psutil

from decoct.errors import Cancelled
from decoct_worker.failures import SMALLER, Failure, failure_of
from decoct_worker.logs import configure_logs
from decoct_worker.settings import Settings

Message = dict[str, Any]


class Died(Exception):
    """The child ended without an answer."""

    def __init__(self, status: int) -> None:
        self.status = status
        if status == -signal.SIGKILL:
            detail = f"The process was killed, most likely for lack of memory. {SMALLER}"
            self.failure = Failure(code="out_of_memory", detail=detail, retry=True)
        else:
            self.failure = Failure(code="crashed", detail=f"The process ended with status {status}.", retry=True)


class Child:
    """The parent's end. `module` calls `Parent.serve`. An order's last message has `result`, `failure` or `stopped`."""

    def __init__(self, module: str) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            command = python_command(module, str(theirs.fileno()))
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def memory_bytes(self) -> int:
        """Its private memory. Pages of mapped files do not count, since the system can drop them."""
        try:
            memory = psutil.Process(self._process.pid).memory_info()
        except psutil.NoSuchProcess:
            return 0
        return memory.rss - getattr(memory, "shared", 0)  # only Linux tells

    def send(self, message: Message) -> None:
        try:
            self._connection.send_bytes(json.dumps(message).encode())
        except OSError:
            raise Died(self._process.wait()) from None

    def receive(self, timeout: float | None) -> Message | None:
        try:
            return json.loads(self._connection.recv_bytes()) if self._connection.poll(timeout) else None
        except (EOFError, OSError):
            raise Died(self._process.wait()) from None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()


class Parent:
    """The child's end."""

    def __init__(self) -> None:
        # Ctrl-C reaches the whole process group, but what becomes of the work is the parent's to decide.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        self.settings = Settings()
        configure_logs(self.settings)
        self._connection = Connection(int(sys.argv[1]))
        self._orders: SimpleQueue[Message] = SimpleQueue()
        self.wants_stop = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: Message) -> None:
        self._connection.send_bytes(json.dumps(message).encode())

    def serve(self, work: Callable[[Message], Any], tidy: Callable[[], object] = gc.collect) -> NoReturn:
        """Answers each order with what `work` returns. An order's `scratch` is the folder that holds its files."""
        gc.freeze()  # so that collecting after each order does not walk through all that was imported
        while True:
            order = self._orders.get()
            try:
                answer = {"result": work(order)}
            except Cancelled:
                answer = {"stopped": True}
            except Exception as error:
                answer = {"failure": failure_of(error, Path(order["scratch"])).model_dump()}
            self.send(answer)
            tidy()

    def _listen(self) -> NoReturn:
        try:
            while True:
                message = json.loads(self._connection.recv_bytes())
                if "stop" in message:
                    self.wants_stop.set()
                else:
                    self.wants_stop.clear()
                    self._orders.put(message)
        finally:
            os._exit(0)  # the parent is gone, so nobody wants the work


def python_command(module: str, *arguments: str) -> list[str]:
    """Runs `module`, keeping the current folder off the path: a user's own `random.py` may lie there."""
    return [sys.executable, "-P", "-m", module, *arguments]
