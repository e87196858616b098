"""Threads for reading data, which can take minutes. Each owner waits in its own lane, holding no thread."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import TypeVar, TypeVarTuple

from anyio import CapacityLimiter, to_thread

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

PER_OWNER = 2  # so that a small upload passes its owner's large one
IN_ALL = 8  # each has a process of its own


class Lanes:
    def __init__(self) -> None:
        self._threads = CapacityLimiter(IN_ALL)
        self._lanes: dict[str, CapacityLimiter] = defaultdict(partial(CapacityLimiter, PER_OWNER))

    async def run(self, owner: str, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        async with self._lanes[owner]:
            return await to_thread.run_sync(work, *arguments, limiter=self._threads)
