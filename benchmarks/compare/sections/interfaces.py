"""Every method and encoder through Python, the command line and HTTP: from a file of images to a saved result."""

from itertools import product

from bench import Bench, head, row
from cases import Failed
from quality import Examiner
from ways import HEADINGS, agreed, costs, every_way, http

from services import serving

METHODS, ENCODERS = ("bdc", "ld"), ("linear", "autoencoder", "supervised", "pretrained")
IMAGES, QUICK_IMAGES = 300, 60  # few, since a pretrained model takes milliseconds for each
SIZES = {"ipc": 3, "p": 16}


def run(bench: Bench) -> None:
    x, y = (bench.fashion[name][: QUICK_IMAGES if bench.quick else IMAGES] for name in "xy")
    file, examiner = bench.saved(x=x, y=y), Examiner(bench.fashion["x_test"], bench.fashion["y_test"])
    cases = [each for each in product(ENCODERS, METHODS) if bench.wants(" ".join(each))]
    head("Encoder", "Method", *HEADINGS, "kB out", "Test DMMD", "Accuracy")
    with serving(bench.folder()) as server:
        for encoder in {"linear"} | ({"pretrained"} & {encoder for encoder, _ in cases}):  # warms the worker
            tiny = bench.saved(x=x[:40], y=y[:40] % 2)
            http(bench, server, tiny, {"method": "ld", "encoder": encoder, "m": 4, "holdout": 0.5, "effort": "low"})
        for encoder, method in cases:
            options = {"method": method, "encoder": encoder, **SIZES} | ({"effort": "low"} if bench.quick else {})
            try:
                outcomes = every_way(bench, server, file, options)
            except Failed as failure:
                row(encoder, method.upper(), failure)
                continue
            row(
                *(encoder, method.upper()),
                *costs(outcomes),
                agreed([each.kb for each in outcomes]),
                agreed([f"{examiner.dmmd(each.rows):.3f}" for each in outcomes]),
                agreed([f"{examiner.learnt(each.rows, each.array('labels')):.1f}%" for each in outcomes]),
            )
    chosen = [index for label in set(y) for index in (y == label).nonzero()[0][: SIZES["ipc"]]]
    figures = f"{examiner.dmmd(x[chosen]):.3f}", f"{examiner.learnt(x[chosen], y[chosen]):.1f}%"
    row("Random rows", *[""] * 4, f"{x[chosen].nbytes / 1e3:.0f}", *figures)
