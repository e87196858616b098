"""Limits are read from a made-up /proc and cgroup tree, laid out as each kind of host lays out its own."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pyarrow as pa
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import decoct
from decoct.machine import machine_bytes, machine_cores, memory_kills

GIB = 2**30
V2 = [("/", "unified", "cgroup2", "rw")]
HOSTS = {
    "a container": ("0::/", V2, {"unified/memory.max": 2 * GIB, "unified/cpu.max": "250000 100000"}),
    "systemd, with limits on the slice": (
        "0::/team.slice/decoct.service",
        V2,
        {
            "unified/team.slice/decoct.service/memory.max": "max",
            "unified/team.slice/decoct.service/cpu.max": "max 100000",
            "unified/team.slice/memory.max": 4 * GIB,
            "unified/team.slice/memory.high": 2 * GIB,
            "unified/team.slice/cpu.max": "300000 100000",
            "unified/other.slice/memory.max": GIB,
        },
    ),
    "Slurm on version 1": (
        "4:memory:/slurm/job_7/step_0\n3:cpuset:/other\n2:cpu,cpuacct:/slurm/job_7\n0::/",
        [("/", "memory", "cgroup", "rw,memory"), ("/", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct"), *V2],
        {
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": 9223372036854771712,
            "memory/slurm/job_7/memory.limit_in_bytes": 2 * GIB,
            "cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us": 150000,
            "cpu,cpuacct/slurm/job_7/cpu.cfs_period_us": 50000,
            "cpu,cpuacct/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
        },
    ),
    "a container on version 1, which sees only its own folder": (
        "4:memory:/pod/a\\x2db\n2:cpu:/pod/a\\x2db/inner",
        [("/pod/a\\134x2db", "memory", "cgroup", "rw,memory"), ("/pod/a\\134x2db", "cpu", "cgroup", "rw,cpu")],
        {
            "memory/memory.stat": f"cache 5\nhierarchical_memory_limit {2 * GIB}",
            "cpu/inner/cpu.cfs_quota_us": 300000,
            "cpu/inner/cpu.cfs_period_us": 100000,
        },
    ),
}


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Lays out cgroups on a machine with 64 GiB and 16 cores."""
    monkeypatch.setattr("decoct.machine.PROCESS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GIB))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)

    def lay_out(cgroup, mounts, files):
        lines = [f"9 8 0:7 {root} {tmp_path / at} rw shared:1 - {kind} x {flags}" for root, at, kind, flags in mounts]
        for name, content in {"cgroup": cgroup, "mountinfo": "\n".join(lines), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return lay_out


@pytest.mark.parametrize("name", HOSTS)
def test_the_tightest_limit_on_the_processs_own_path_holds(host, name):
    host(*HOSTS[name])
    assert (machine_bytes(), machine_cores()) == (2 * GIB, 3)


def test_without_a_tighter_limit_the_whole_machine_counts(host):
    assert (machine_bytes(), machine_cores()) == (64 * GIB, 16)
    host("0::/", V2, {"unified/memory.max": 99 * GIB, "unified/cpu.max": "9900000 100000"})
    assert (machine_bytes(), machine_cores()) == (64 * GIB, 16)


def test_kills_count_only_under_a_limit(host):
    host("0::/a", V2, {"unified/a/memory.events": "oom 5\noom_kill 2", "unified/memory.events": "oom_kill 9"})
    assert memory_kills() == 0
    host("0::/a", V2, {"unified/a/memory.max": GIB})
    assert memory_kills() == 2


def test_the_library_refuses_a_job_past_the_limit(host):
    host("0::/a", V2, {"unified/a/memory.max": GIB // 2})
    with pytest.raises(decoct.InputError, match=r"there is 0\.5 GiB"):
        decoct.distill(np.eye(20), method="bdc", m=3)


@pytest.mark.parametrize(("chosen", "expected"), [("", 1), ("2", 2)])
def test_a_job_keeps_to_the_quota_and_leaves_the_callers_threads(host, monkeypatch, chosen, expected):
    host("0::/", V2, {"unified/cpu.max": "100000 100000"})
    distill, seen = decoct.distill, []
    monkeypatch.setattr("decoct.numerics.threads._cores", machine_cores)
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.setenv("OMP_NUM_THREADS", chosen)

    def counts():
        return torch.get_num_threads(), max(each["num_threads"] for each in threadpool_info())

    def of_a_new_thread():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(torch.get_num_threads).result()

    def look(_):
        seen.append((*counts(), of_a_new_thread()))
        raise decoct.Cancelled

    others, arrow, _ = of_a_new_thread(), pa.cpu_count(), counts()
    with threadpool_limits(2):
        with pytest.raises(decoct.Cancelled):
            distill(np.eye(20), method="bdc", m=3, progress=look)
        assert seen == [(expected, expected, others)]
        assert (*counts(), pa.cpu_count()) == (2, 2, arrow)
