"""What the sections share: the command's settings, Fashion-MNIST, the clock, and printing tables."""

import gzip
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from quality import vectors
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")
QUICK_IMAGES = 1024


@dataclass
class Bench:
    scratch: Path
    inputs: Path  # generated files, which may outlast the run
    peer_python: Path | None
    fashion_file: Path | None
    match: str
    limit: float  # seconds for one case
    quick: bool

    def wants(self, title: str) -> bool:
        return re.search(self.match, title) is not None

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def saved(self, **arrays: np.ndarray) -> Path:
        np.savez(path := self.folder() / "data.npz", **arrays)
        return path

    @cached_property
    def fashion(self) -> dict[str, np.ndarray]:
        """x, y, x_test and y_test, as uint8."""
        arrays = np.load(self.fashion_file) if self.fashion_file else _debian_fashion()
        return {name: arrays[name][: QUICK_IMAGES if self.quick else None] for name in arrays}

    @cached_property
    def clock(self) -> float:
        """Seconds for scikit-learn's PCA-32 and 256-means on Fashion-MNIST, which makes machines comparable."""
        x = vectors(self.fashion["x"])
        return best_of(2, lambda: KMeans(256, n_init=1, random_state=0).fit(PCA(32, random_state=0).fit_transform(x)))

    def times(self, seconds: float) -> tuple[str, str]:
        """The cells for seconds and for clocks."""
        return f"{seconds:.2f}", f"{seconds / self.clock:.2f}"


def _debian_fashion() -> dict[str, np.ndarray]:
    if not DEBIAN_FASHION.exists():
        raise SystemExit("Fashion-MNIST is missing. Install Debian's dataset-fashion-mnist, or give --fashion NPZ.")

    def content(name: str, header_bytes: int) -> np.ndarray:
        with gzip.open(DEBIAN_FASHION / f"{name}-ubyte.gz") as file:
            return np.frombuffer(bytearray(file.read()[header_bytes:]), np.uint8)

    arrays = {}
    for suffix, split in (("", "train"), ("_test", "t10k")):
        arrays[f"x{suffix}"] = content(f"{split}-images-idx3", 16).reshape(-1, 28, 28)
        arrays[f"y{suffix}"] = content(f"{split}-labels-idx1", 8)
    return arrays


def best_of(runs: int, work: Callable[[], object]) -> float:
    """The seconds of the fastest run."""
    seconds = []
    for _ in range(runs):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def head(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
