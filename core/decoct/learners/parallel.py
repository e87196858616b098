"""Runs fits side by side, each on one core. Most are too small to share, and a busy machine makes shared ones crawl."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

from decoct.progress import Tick

T = TypeVar("T")


class Fits:
    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self._pool = pool

    def run(self, fits: Sequence[Callable[[], T]], tick: Tick) -> list[T]:
        """They start in this order, so the longest should come first."""
        futures = [self._pool.submit(each) for each in fits]
        while waiting := wait(futures, timeout=0.1).not_done:
            tick(1 - len(waiting) / len(futures))
        return [each.result() for each in futures]


@contextmanager
def side_by_side() -> Iterator[Fits]:
    """Load the learners' libraries first: threads that do so at once can fail, and would escape the limit."""
    pool = ThreadPoolExecutor(torch.get_num_threads(), initializer=_use_one_core)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):  # an unconverged default is the default
        try:
            yield Fits(pool)
        finally:
            pool.shutdown(cancel_futures=True)


def _use_one_core() -> None:
    torch.get_num_threads()  # torch sets a new thread's count on first use, which would undo the limit
    threadpool_limits(1, "openmp")
