"""Threads, for work that numpy, Arrow or LightGBM does outside Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Answer = TypeVar("Answer")

MOST_THREADS = 8  # each holds an item or two


def in_parallel(work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """`map` on Arrow's number of threads. Unlike `Executor.map`, it reads only a few items ahead."""
    threads, items = min(pa.cpu_count(), MOST_THREADS), iter(items)
    if len(first := list(islice(items, 2))) < 2:  # not worth a thread
        yield from map(work, first)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Answer]] = deque()
        for item in chain(first, items):
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
