"""The LD paper's two tables, on the official test splits.

python benchmarks/paper_tables.py FOLDER [--work DIR] [--seeds 3] [--only NAME ...]

FOLDER holds any of mnist.npz, fashion.npz, cifar10.npz and svhn.npz, each with x, y, x_test and y_test. One supervised
encoder per data set serves every cell. Encoders and scores are kept in the work folder, so a rerun repeats nothing.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import decoct
from decoct.learners.network import wide_network


@dataclass(frozen=True)
class Entry:
    title: str
    effort: str  # the encoder's
    targets: dict[int, float]  # by points per class: the better of the paper's LD and RFAD
    paper_starts: tuple[float, float, float] | None = None  # the paper's Table 2, in the order of STARTS


STARTS = ("random", "dpp", "kmeans")
ENTRIES = {
    "mnist": Entry("MNIST", "normal", {10: 98.5, 50: 98.8}),
    "fashion": Entry("Fashion-MNIST", "high", {10: 94.5, 50: 96.4}, (92.4, 92.9, 94.8)),
    "cifar10": Entry("CIFAR-10", "normal", {10: 84.6, 50: 84.5}, (83.6, 82.7, 84.6)),
    "svhn": Entry("SVHN", "normal", {10: 93.8, 50: 93.5}),
}
TABLE_2_IPC = 100
POINTS_EFFORT = "low"  # in a supervised space, the encoder decides the score
NOT_MEASURED = "not measured"


def remembering(forward: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """Every cell encodes the same rows again, which would take longer than distilling them."""
    answers: dict[int, Tensor] = {}

    def remembered(rows: Tensor) -> Tensor:
        keys = [hash(row.tobytes()) for row in rows.cpu().numpy()]
        if new := [place for place, key in enumerate(keys) if key not in answers]:
            answers.update(zip([keys[place] for place in new], forward(rows[new]), strict=True))
        return torch.stack([answers[key] for key in keys])

    return remembered


class Bench:
    """One data set, its encoder, and the scores so far."""

    def __init__(self, path: Path, effort: str, work: Path, seeds: int) -> None:
        self.arrays, self.effort, self.folder, self.seeds = dict(np.load(path)), effort, work / path.stem, seeds
        self.record = work / f"{path.stem}.json"
        self.scores = json.loads(self.record.read_text()) if self.record.exists() else {}

    def cell(self, ipc: int, init: str | None, labels: str) -> str:
        """Test accuracy over the seeds, of LD from the start `init`, or without one, of random rows."""
        found = []
        for seed in range(self.seeds):
            key = f"ipc={ipc} init={init} labels={labels} seed={seed}"
            if key not in self.scores:
                chosen = self._random(ipc, seed) if init is None else self._distilled(ipc, init, labels, seed)
                self.scores[key] = self._accuracy(*chosen, seed)
                self.record.write_text(json.dumps(self.scores, indent=1))
            found.append(self.scores[key])
        return f"{np.mean(found):.1f} ± {np.std(found):.1f}"

    @cached_property
    def _first(self) -> decoct.Result:
        if not (self.folder / "bundle.zip").exists():
            self._distil(ipc=10, encoder="supervised", effort=self.effort).save(self.folder)
        result = decoct.load(self.folder)
        result.codec.encoder.forward = remembering(result.codec.encoder.forward)
        return result

    def _distil(self, **options: object) -> decoct.Result:
        return decoct.distill(self.arrays["x"], self.arrays["y"], method="ld", evaluate=False, **options)

    def _distilled(self, ipc: int, init: str, labels: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
        result = self._distil(ipc=ipc, init=init, seed=seed, effort=POINTS_EFFORT, encoder_from=self._first)
        return result.points, result.soft_labels if labels == "soft" else result.labels[:, None] == result.classes

    def _random(self, ipc: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        rng, y, classes = np.random.default_rng(seed), self.arrays["y"], self._first.classes
        rows = np.concatenate([rng.choice(np.flatnonzero(y == each), ipc, replace=False) for each in classes])
        return self._first.encode(self.arrays["x"][rows]), y[rows, None] == classes

    def _accuracy(self, points: np.ndarray, targets: np.ndarray, seed: int) -> float:
        arrays = points, targets, self._first.encode(self.arrays["x_test"])
        outputs = wide_network(*(torch.tensor(each, dtype=torch.float32) for each in arrays), seed=seed)
        return 100 * float(np.mean(self._first.classes[outputs.argmax(1).numpy()] == self.arrays["y_test"]))


def show(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def show_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    show(*columns)
    print("|---" * len(columns) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, help="by default, FOLDER/work")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=ENTRIES, default=list(ENTRIES))
    given = parser.parse_args()
    work = given.work or given.folder / "work"
    paths = [path for name in given.only if (path := given.folder / f"{name}.npz").exists()]
    if not paths:
        parser.error(f"{given.folder} holds none of {', '.join(f'{name}.npz' for name in given.only)}")
    work.mkdir(parents=True, exist_ok=True)
    benches = {path.stem: Bench(path, ENTRIES[path.stem].effort, work, given.seeds) for path in paths}

    def cell(name: str, ipc: int, init: str | None, labels: str) -> str:
        return benches[name].cell(ipc, init, labels) if name in benches else NOT_MEASURED

    show_heading("Table 1", "Data", "Per class", "LD", "Random rows", "Target")
    for name, entry in ENTRIES.items():
        for ipc, target in entry.targets.items():
            show(entry.title, ipc, cell(name, ipc, "kmeans", "soft"), cell(name, ipc, None, "hard"), target)
    show_heading("Table 2", "Data", *(f"`{init}`" for init in STARTS), "Random rows", "The paper's three")
    for name, entry in ENTRIES.items():
        if entry.paper_starts:
            cells = [cell(name, TABLE_2_IPC, init, "hard") for init in (*STARTS, None)]
            show(entry.title, *cells, ", ".join(map(str, entry.paper_starts)))


if __name__ == "__main__":
    main()
