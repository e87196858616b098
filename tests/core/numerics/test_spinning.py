"""On a busy machine, OpenMP is given more threads than cores, which is what makes it stop spinning."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack

import psutil
import pytest
import torch

from decoct.numerics import spinning
from services import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells how long a thread has waited")


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)


def threads():
    return {each.id for each in psutil.Process().threads()}


def test_a_thread_that_must_share_its_core_brings_an_idle_team_until_the_block_ends():
    before, cores = threads(), os.sched_getaffinity(0)

    def crowded():
        sum(1 for _ in range(2_000_000))
        return len(threads() - before) > len(cores) + 1

    with ExitStack() as undo:
        rival = undo.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
        undo.callback(rival.kill)
        undo.enter_context(spinning.spinning_only_on_free_cores())
        undo.callback(os.sched_setaffinity, 0, cores)
        for each in (rival.pid, 0):
            os.sched_setaffinity(each, {min(cores)})
        until(crowded)
    until(lambda: threads() <= before)


def test_threads_that_never_wait_are_left_to_spin(monkeypatch):
    looks, teams = threading.Semaphore(0), []
    monkeypatch.setattr(spinning, "_seconds_waited", lambda: looks.release() or {"job": 5.0})
    monkeypatch.setattr(spinning, "_idle_teams", lambda *given: teams.append(given))
    with spinning.spinning_only_on_free_cores():
        assert all(looks.acquire(timeout=30) for _ in range(5))
    assert not teams
