"""The memory and cores that this process may use: the machine's, or less under a container, systemd or Slurm.

Each of those sets limits on a cgroup, of version 1 or 2, and a limit on any of a process's ancestors binds it too.
"""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

PROCESS = Path("/proc/self")


def machine_bytes() -> int:
    return min([int(psutil.virtual_memory().total), *_memory_limits()])


def machine_cores() -> int:
    """The hardware threads that it may run on, or its quota of their time, rounded up, if that is less."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *_cpu_quotas()])


def memory_kills() -> int:
    """How many processes the kernel has killed for memory in this process's cgroup. 0 unless that has a limit."""
    if machine_bytes() == psutil.virtual_memory().total:
        return 0
    counts = (_field(folder, "oom_kill", "memory.events", "memory.oom_control") for folder in _cgroups("memory"))
    return next((int(count) for count in counts if count), 0)


def _memory_limits() -> Iterator[int]:
    for folder in _cgroups("memory"):
        # Past memory.high a process is not killed, but all but stopped.
        limits = [_read(folder / name) for name in ("memory.max", "memory.high", "memory.limit_in_bytes")]
        limits.append(_field(folder, "hierarchical_memory_limit", "memory.stat"))  # of ancestors that are not mounted
        yield from (int(limit) for limit in limits if limit.isdigit())


def _cpu_quotas() -> Iterator[int]:
    for folder in _cgroups("cpu"):
        pair = _read(folder / "cpu.max").split()
        quota, period = pair or (_read(folder / "cpu.cfs_quota_us"), _read(folder / "cpu.cfs_period_us"))
        if quota.isdigit() and period.isdigit():  # no quota is "max", or -1
            yield math.ceil(int(quota) / int(period))


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and then of its ancestors, as far up as they are mounted."""
    own = {}
    for line in _read(PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _read(PROCESS / "mountinfo").splitlines():
        fields = line.split(" ")
        kind, options = fields[-3], fields[-1].split(",")
        if kind in own and (kind == "cgroup2" or controller in options):
            root, mount = map(_unescaped, fields[3:5])
            # A container may have only its own part of the tree, and under another name than the host gives it.
            below = own[kind].relative_to(root) if own[kind].is_relative_to(root) else PurePosixPath()
            yield from (Path(mount, each) for each in (below, *below.parents))


def _unescaped(path: str) -> str:
    """mountinfo writes a space or a backslash in octal."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _field(folder: Path, name: str, *files: str) -> str:
    match = re.search(rf"^{name} (\d+)$", "\n".join(_read(folder / file) for file in files), re.MULTILINE)
    return match[1] if match else ""


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()).strip()
    except OSError:
        return ""
