"""decoct beside its peers on Fashion-MNIST, from rows in memory to a decoded set."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from bench import Bench, head, row
from cases import Failed, Outcome, run_tool
from quality import Distance, Examiner, vectors

OURS = "with_decoct.in_memory"


@dataclass(frozen=True)
class Entry:
    title: str
    tool: str
    options: dict[str, Any] = field(default_factory=dict)
    runs: int = 2  # the fastest counts. One is enough for a slow tool that compiles nothing.


def ours(title: str, method: str, **options: object) -> Entry:
    return Entry(f"decoct {title}", OURS, {"method": method, "encoder": "linear", "evaluate": False, **options})


LATENT = [
    ours("BDC", "bdc"),
    Entry("goodpoints Compress++, g = 0", "with_goodpoints.compress", {"g": 0}),
    Entry("goodpoints Compress++, g = 2", "with_goodpoints.compress", {"g": 2}),
    Entry("coreax herding, 16,384 rows", "with_coreax.herding", {"rows": 16_384}),
    Entry("coreax herding, all rows, refined 5 times", "with_coreax.herding", {"refinements": 5}),
    Entry("coreax Compress++, g = 2", "with_coreax.compress", {"g": 2}),
    Entry("scikit-learn weighted k-means", "with_sklearn.weighted_kmeans"),
]
REAL = [
    ours('BDC, output="rows"', "bdc", output="rows"),
    Entry("goodpoints Compress++ on pixels, g = 0", "with_goodpoints.compress", {"g": 0}),
    Entry("goodpoints Compress++ on pixels, g = 2", "with_goodpoints.compress", {"g": 2}, runs=1),
    Entry("coreax herding on pixels, 8,192 rows", "with_coreax.herding", {"rows": 8192}),
    Entry("coreax herding on pixels, 16,384 rows, refined", "with_coreax.herding", {"rows": 16_384, "refinements": 1}),
    Entry("Random rows", "with_sklearn.random_rows"),
]
LABELLED = [
    ours("LD", "ld", p=128),
    Entry("gpytorch SVGP, 2 epochs", "with_gpytorch.svgp", {"p": 128, "epochs": 2}, runs=1),
    Entry("gpytorch SVGP, 6 epochs", "with_gpytorch.svgp", {"p": 128, "epochs": 6}, runs=1),
    Entry("scikit-learn k-means in each class", "with_sklearn.class_kmeans", {"p": 128}),
    Entry("Random rows in each class", "with_sklearn.random_class_rows"),
]


def run(bench: Bench) -> None:
    images, m = bench.fashion, 32 if bench.quick else 256
    examiner = Examiner(images["x_test"], images["y_test"])
    spaces: dict[bytes, Distance] = {}  # the peers share one PCA, whose own term takes seconds

    def distances(outcome: Outcome) -> list[str]:
        cells = [f"{examiner.dmmd(outcome.rows, outcome.array('shares')):.4f}"]
        if (latents := outcome.array("latents")) is not None:
            key = np.round(latents[0], 3).tobytes()
            spaces[key] = spaces.get(key) or Distance(latents)
            cells.append(f"{spaces[key].to(outcome.array('points'), outcome.array('shares')):.4f}")
        return cells

    def accuracies(outcome: Outcome) -> list[str]:
        predictions = outcome.array("predictions")
        own = "" if predictions is None else f"{examiner.accuracy(predictions):.1f}%"
        return [f"{examiner.learnt(outcome.rows, outcome.array('labels')):.1f}%", own]

    _table(bench, f"{m} points of 32 numbers", LATENT, {"m": m, "p": 32}, ["Test DMMD", "EMMD"], distances)
    _table(bench, f"{m} real rows", REAL, {"m": m}, ["Test DMMD"], distances)
    _table(bench, "10 points per class", LABELLED, {"ipc": 10}, ["Logistic regression", "Own predictor"], accuracies)


def _table(
    bench: Bench,
    title: str,
    entries: list[Entry],
    sizes: dict[str, int],
    measures: list[str],
    quality: Callable[[Outcome], list[str]],
) -> None:
    labelled, entries = "ipc" in sizes, [each for each in entries if bench.wants(each.title)]
    if not entries:
        return

    @cache
    def files(as_images: bool) -> tuple[Any, Any]:
        """The training and the test file. The peers get their pixels ready as floats, which costs them no time."""
        x, test = (bench.fashion[name] if as_images else vectors(bench.fashion[name]) for name in ("x", "x_test"))
        return (bench.saved(x=x, y=bench.fashion["y"]), bench.saved(x=test)) if labelled else (bench.saved(x=x), None)

    head(title, "Seconds", "Clocks", "Times decoct's", "GiB", "kB out", *measures)
    unit = None
    for entry in entries:
        data, test = files(entry.tool == OURS)
        try:
            outcome = run_tool(bench, entry.tool, data, sizes | entry.options, runs=entry.runs, test=test)
        except Failed as failure:
            row(entry.title, failure)
            continue
        unit = outcome.seconds if entry.tool == OURS else unit
        ratio = f"{outcome.seconds / unit:.1f}" if unit else ""
        row(entry.title, *bench.times(outcome.seconds), ratio, outcome.gib, outcome.kb, *quality(outcome))
