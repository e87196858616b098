"""OpenMP's idle threads spin. That is fastest while each has a core, and ten times slower once one must wait for one.

GNU OpenMP reads its number of spins only as it loads. But while it has more threads than cores it spins 100 times, and
not 300,000 (see GOMP_SPINCOUNT in its manual). So on a busy machine, a team that does nothing is kept beside the job's.
"""

import ctypes
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import torch

from decoct.machine import PROCESS

LOOK_SECONDS, CALM_SECONDS = 0.03, 0.15  # how long the threads are watched, and the pause if all is well
WAITING_SHARE = 0.3  # of a look. A thread that shares its core with one other waits for half.
# Waking a thread counts as waiting too, so only a spell of spinning can tell that the machine is free again.
SHORTEST_REST, LONGEST_REST = 0.25, 4.0


@contextmanager
def spinning_only_on_free_cores() -> Iterator[None]:
    done = Event()
    if torch.get_num_threads() > 1:
        Thread(target=_watch, args=(done,), name="decoct-cores", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _watch(done: Event) -> None:
    rest, pause = SHORTEST_REST, LOOK_SECONDS
    while not done.wait(pause):
        began, before = time.monotonic(), _seconds_waited()
        done.wait(LOOK_SECONDS)
        waits = [now - before.get(thread, now) for thread, now in _seconds_waited().items()]
        if max(waits, default=0) > WAITING_SHARE * (time.monotonic() - began):
            (leader := Thread(target=_idle_teams, args=(done, rest), daemon=True)).start()
            leader.join()  # a team ends with the thread that began it
            rest, pause = min(2 * rest, LONGEST_REST), 0
        else:
            rest, pause = max(rest / 2, SHORTEST_REST), CALM_SECONDS


def _seconds_waited() -> dict[Path, float]:
    """By each of this process's threads, for a core. Only Linux tells."""
    found = {}
    with suppress(OSError):
        for thread in (PROCESS / "task").iterdir():
            with suppress(OSError):  # it has just ended
                found[thread] = int((thread / "schedstat").read_bytes().split()[1]) / 1e9
    return found


def _idle_teams(done: Event, seconds: float) -> None:
    """One in each copy of the library. threadpoolctl's search for those can deadlock with another thread's import."""
    for path in set(re.findall(rb" (/.*/libgomp[^/]*\.so[.\d]*)$", (PROCESS / "maps").read_bytes(), re.MULTILINE)):
        library = ctypes.CDLL(os.fsdecode(path))
        library.GOMP_parallel(library.omp_get_thread_num, None, library.omp_get_num_procs() + 1, 0)
    done.wait(seconds)
