"""Progress and cancelling, through one callback."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# Where each stage starts and ends on the whole job's scale: rough shares of a typical job's time.
STAGES = {
    "read": (0.0, 0.05),
    "prepare": (0.05, 0.1),
    "encode": (0.1, 0.35),
    "compress": (0.35, 0.75),
    "measure": (0.75, 0.85),
    "evaluate": (0.85, 1.0),
}

Tick = Callable[[float], None]
"""Takes the finished share of a piece of work. Every long loop calls one, since that is where a job can stop."""


@dataclass(frozen=True)
class Progress:
    """What the `progress` callback receives, many times a second. The callback raises `Cancelled` to stop the job."""

    stage: str
    fraction: float  # of the whole job; never falls


def silent(_: float) -> None:
    """The tick for work that nobody watches."""


def part(tick: Tick, start: float, end: float) -> Tick:
    """A tick for the piece of work that takes `tick` from `start` to `end`."""
    return lambda done: tick(start + (end - start) * done)


class Stages:
    """Times a job's stages and reports them to its callback."""

    def __init__(self, callback: Callable[[Progress], None] | None) -> None:
        self.seconds: dict[str, float] = {}
        self._callback = callback
        self._reached = 0.0

    @contextmanager
    def __call__(self, stage: str) -> Iterator[Tick]:
        def report(fraction: float) -> None:
            self._reached = max(self._reached, fraction)
            if self._callback is not None:
                self._callback(Progress(stage, self._reached))

        tick, began = part(report, *STAGES[stage]), time.perf_counter()
        tick(0.0)
        yield tick
        tick(1.0)
        self.seconds[stage] = time.perf_counter() - began

    def finish(self) -> None:
        """Reports the whole, also for a job that had no need of the last stage."""
        if self._callback is not None and self._reached < 1:
            self._callback(Progress(next(reversed(self.seconds)), 1.0))
