"""learner="convnet" by the field's standard protocol, beside random images.

python benchmarks/convnet.py FOLDER [--work DIR] [--networks 1] [--ipc 1 10] [--only NAME ...] [--sets SET ...]

FOLDER holds any of mnist.npz, fashion.npz and cifar10.npz, each with x, y, x_test and y_test. Sets and scores are kept
in the work folder, so a rerun repeats nothing, and several processes can share the work.
"""

import argparse
import json
import time
from itertools import product
from pathlib import Path

import numpy as np
import torch

import decoct
from standard_protocol import accuracy

TITLES = {"mnist": "MNIST", "fashion": "Fashion-MNIST", "cifar10": "CIFAR-10"}
SETS = ("decoct", "random", "budget")


def made(kind: str, data: dict[str, np.ndarray], ipc: int, effort: str) -> dict[str, np.ndarray]:
    """A set of images. That of `budget` has the bytes of so many float32 images."""
    x, y, start = data["x"], data["y"], time.perf_counter()
    if kind == "random":
        order = np.random.default_rng(0).permutation(len(x))
        rows = np.concatenate([order[y[order] == each][:ipc] for each in np.unique(y)])
        return {"x": x[rows], "y": y[rows]}
    size = {"ipc": ipc} if kind == "decoct" else {"budget": 4 * ipc * len(np.unique(y)) * x[0].size}
    result = decoct.distill(x, y, method="ld", learner="convnet", effort=effort, evaluate=False, **size)
    return {"x": result.decoded, "y": result.labels, "seconds": np.array(time.perf_counter() - start)}


def cell(name: str, data: dict[str, np.ndarray], ipc: int, kind: str, given: argparse.Namespace) -> str:
    stem = given.work / f"{name}-{ipc}-{kind}{'' if kind == 'random' else '-' + given.effort}"
    images, record = stem.with_suffix(".npz"), stem.with_suffix(".json")
    if not images.exists():
        np.savez(images, **made(kind, data, ipc, given.effort))
    found, scores = np.load(images), json.loads(record.read_text()) if record.exists() else []
    for seed in range(len(scores), given.networks):
        scores.append(accuracy(found["x"], found["y"], data, may_flip=name != "mnist", seed=seed))
        record.write_text(json.dumps(scores))
    figure = f"{np.mean(scores):.1f}" + (f" ± {np.std(scores, ddof=1):.1f}" if scores[1:] else "")
    return figure + (f" ({len(found['x'])} images, {found['seconds']:.0f} s)" if "seconds" in found else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, default=Path("convnet-work"))
    parser.add_argument("--networks", type=int, default=1)
    parser.add_argument("--effort", default="high")
    parser.add_argument("--ipc", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--only", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS[:2])
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    machine = torch.cuda.get_device_name() if torch.cuda.is_available() else f"CPU threads: {torch.get_num_threads()}"
    print(f"{machine}. Networks for each figure: {given.networks}.\n\n| | Per class | {' | '.join(given.sets)} |")
    for name, ipc in product(given.only, given.ipc):
        if (path := given.folder / f"{name}.npz").exists():
            data = dict(np.load(path))
            cells = [cell(name, data, ipc, kind, given) for kind in given.sets]
            print(f"| {TITLES[name]} | {ipc} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
