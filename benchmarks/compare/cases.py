"""Runs one case in a process of its own, under a time limit, and watches its memory."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from bench import Bench
from quality import Rows

from services import Process, environment, until

POLL_SECONDS = 0.02


class Failed(Exception):
    """A case gave no result. The message goes in its table row."""


@dataclass(frozen=True)
class Outcome:
    folder: Path
    seconds: float
    peak: int  # bytes of private memory
    size: int  # bytes out
    stages: dict[str, float] = field(default_factory=dict)

    @property
    def gib(self) -> str:
        return f"{self.peak / 2**30:.2f}"

    @property
    def kb(self) -> str:
        return f"{self.size / 1e3:,.0f}"

    @property
    def rows(self) -> Rows:
        table = self.folder / "decoded.parquet"
        return pd.read_parquet(table) if table.exists() else self.array("decoded")

    def array(self, name: str) -> Any:
        path = self.folder / f"{name}.npy"
        return np.load(path) if path.exists() else None


def peak_private(processes: list[psutil.Process], finished: Callable[[], bool]) -> int:
    """The most that they hold together until `finished`. Mapped files do not count, as the system can drop them."""
    peak = 0
    while not finished():
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.rss - each.shared for each in map(psutil.Process.memory_info, processes)))
        time.sleep(POLL_SECONDS)
    return peak


def watch(command: list[object], folder: Path, limit: float, measured: Callable[[], bool] = lambda: False) -> int:
    """Runs `command` to its end, and gives its peak memory up to the moment that `measured` is true."""
    deadline = time.monotonic() + limit
    with Process(command, folder / "log", env=environment(JAX_PLATFORMS="cpu")) as child:

        def ended() -> bool:
            return child.process.poll() is not None or time.monotonic() > deadline

        peak = peak_private([child.process], lambda: ended() or measured())
        until(ended, limit + 1)
        code = child.process.poll()
    if code != 0:
        last_words = "".join(child.log.read_text().strip().splitlines()[-1:])
        raise Failed(f"{f'Stopped after {limit:.0f} s' if code is None else 'Failed'}: {last_words}")
    return peak


def run_tool(bench: Bench, tool: str, data: Path, options: dict[str, Any], **request: Any) -> Outcome:
    """Times a function of tools/, whose __main__.py says what else the request may hold."""
    folder, python = bench.folder(), sys.executable if tool.startswith("with_decoct.") else bench.peer_python
    text = json.dumps({"tool": tool, "data": data, "options": options, "folder": folder, **request}, default=str)
    figures = folder / "figures.json"
    peak = watch([python, Path(__file__).parent / "tools", text], folder, bench.limit, figures.exists)
    return Outcome(folder, peak=peak, **json.loads(figures.read_text()))
