"""Notices a caller that hangs up while its request is being worked on."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fastapi import Request

from decoct_worker.failures import Refusal

Check = Callable[[], None]


@asynccontextmanager
async def while_connected(request: Request) -> AsyncIterator[Check]:
    """Gives a check, for any thread, that raises once the caller has gone. The body must have been read.

    `Request.is_disconnected` can miss that, since the server may stop reading the socket until someone waits on it.
    """
    gone = threading.Event()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        gone.set()

    def check() -> None:
        if gone.is_set():
            raise Refusal("bad_request", "The connection closed before the data had been read, so nothing was kept.")

    watcher = asyncio.create_task(watch())
    try:
        yield check
    finally:
        watcher.cancel()
