"""LD in a pretrained model's space, against as many random rows in the same space.

python benchmarks/pretrained.py TRAIN.csv TEST.csv --label category --ipc 5
python benchmarks/pretrained.py IMAGES.npz --model microsoft/resnet-50 --rows 2000

An .npz file holds x, y, x_test and y_test. The scores are the job's own, from its diagnostics.
"""

import argparse
from pathlib import Path

import numpy as np

import decoct


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path, nargs="?")
    parser.add_argument("--label")
    parser.add_argument("--model")
    parser.add_argument("--ipc", type=int, default=10)
    parser.add_argument("--rows", type=int, help="of an .npz file: this many training rows, and half as many test rows")
    given = parser.parse_args()
    x, y, test = given.train, None, given.test
    if given.train.suffix == ".npz":
        arrays, some, half = np.load(given.train), slice(given.rows), slice(given.rows and given.rows // 2)
        x, y, test = arrays["x"][some], arrays["y"][some], (arrays["x_test"][half], arrays["y_test"][half])
    options = {"label": given.label, "model": given.model, "ipc": given.ipc}
    figures = decoct.distill(x, y, test=test, method="ld", encoder="pretrained", **options).diagnostics
    scores = figures["scores"]
    rows = scores["full_rows"] + scores["test_rows"]
    print(f"{figures['m']} x {figures['p']} points; {rows / figures['seconds']['prepare']:.0f} rows embedded a second")
    if fewer := {name: each["outputs"] for name, each in scores["learners"].items() if "outputs" in each}:
        print(f"Scored on only some of the classes: {fewer}")
    print(f"| Trained on | {' | '.join(scores['learners'])} |\n{'|---' * (len(scores['learners']) + 1)}|")
    for name, title in (("distilled", "LD"), ("random", "Random rows"), ("full", "All rows")):
        print(f"| {title} | {' | '.join(f'{100 * each[name]:.1f}' for each in scores['learners'].values())} |")


if __name__ == "__main__":
    main()
