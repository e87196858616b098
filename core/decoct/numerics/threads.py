"""No more threads than cores. Libraries count the machine's, and under a quota their threads wait on each other."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import pyarrow as pa
import torch
from threadpoolctl import ThreadpoolController

from decoct.machine import machine_cores
from decoct.numerics.spinning import spinning_only_on_free_cores

_cores = cache(machine_cores)  # reading the limits takes longer than a small `predict`


@contextmanager
def within_cores() -> Iterator[None]:
    """Lowers each larger thread count until the block ends, unless the user has chosen one by OMP_NUM_THREADS."""
    with ExitStack() as restore:
        if not os.environ.get("OMP_NUM_THREADS") and (cores := _cores()) < (os.cpu_count() or 1):
            torch.get_num_threads()  # torch sets a new thread's count on first use, which would undo the limit
            # OpenMP's count is this thread's own. `torch.set_num_threads` would reach the caller's other threads.
            for library in ThreadpoolController().lib_controllers:
                if (library.num_threads or 0) > cores:
                    restore.callback(library.set_num_threads, library.num_threads)
                    library.set_num_threads(cores)
            if pa.cpu_count() > cores:
                restore.callback(pa.set_cpu_count, pa.cpu_count())
                pa.set_cpu_count(cores)
        with spinning_only_on_free_cores():
            yield
