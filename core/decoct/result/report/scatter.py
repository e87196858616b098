"""The points over the data, in two dimensions."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from decoct.data.disclosure import round_unit
from decoct.evaluation.wording import figure
from decoct.result.report.charts import evenly, rescale
from decoct.result.report.exhibits import Exhibits

WIDTH, HEIGHT, MARGIN = 900, 480, 14
MOST_DOTS = 1_000  # more would hide the data
CLASS_COLOURS = "#2f6fde #e8820c #12966f #d6405c #8558d3 #8c6239 #e069b8 #16a5c4 #93a312 #26354d".split()  # noqa: SIM905
RANGE_COLOURS = ["#46327e", "#365c8d", "#21918c", "#5ec962", "#d8b90f"]  # low to high
OTHER_COLOUR = "#98a2b3"
PLANE_STEPS = 6  # ample for a picture, and far cheaper than an SVD of wide latents


@dataclass(frozen=True)
class Marks:
    """The marks of one colour, as SVG paths of dots."""

    name: str
    colour: str
    data: str
    points: str


@dataclass(frozen=True)
class Scatter:
    groups: list[Marks]
    rows_shown: int
    points_shown: int
    dot_size: float


def scatter(points: Exhibits, real: Exhibits, classified: bool) -> Scatter:
    shown, rows = evenly(np.arange(len(points.latents)), MOST_DOTS), len(real.latents)
    places = _to_pixels(_plane(np.concatenate([real.latents, points.latents[shown]]), rows), rows)
    if points.labels is None or real.labels is None:
        member, legend = np.zeros(len(places), int), [("", CLASS_COLOURS[0])]
    else:
        both = np.concatenate([real.labels, points.labels[shown]])
        if are_flags := both.ndim == 2 and both.dtype == bool:
            both = np.array(["labels " + (", ".join(map(str, np.flatnonzero(each))) or "all no") for each in both])
        member, legend = _by_class(both) if classified or are_flags else _by_range(both)
    groups = [
        Marks(name, colour, _dots(places[:rows][member[:rows] == at]), _dots(places[rows:][member[rows:] == at]))
        for at, (name, colour) in enumerate(legend)
        if (member == at).any()
    ]
    return Scatter(groups, rows, len(shown), dot_size=9 if len(shown) <= 300 else 6)


def _plane(latents: np.ndarray, rows: int) -> np.ndarray:
    """(n, p) -> (n, 2): the two leading principal components of the first `rows` rows, which are the real ones."""
    random = np.random.default_rng(0)
    if latents.shape[1] == 1:
        return np.column_stack([latents, random.uniform(size=len(latents))])
    if latents.shape[1] == 2:
        return latents
    data = latents[:rows] - latents[:rows].mean(0)
    axes = random.standard_normal((latents.shape[1], 2), np.float32)
    for _ in range(PLANE_STEPS):
        axes = np.linalg.qr(data.T @ (data @ axes)).Q
    return latents @ axes


def _to_pixels(plane: np.ndarray, rows: int) -> np.ndarray:
    """Frames every point, and the data but for its few farthest rows, which are drawn on the frame."""
    low, high = np.quantile(plane[:rows], [0.002, 0.998], axis=0)
    low, high = np.minimum(low, plane[rows:].min(0)), np.maximum(high, plane[rows:].max(0))
    x, y = plane.clip(low, high).T
    across = rescale(x, low[0], high[0], MARGIN, WIDTH - MARGIN)
    return np.column_stack([across, rescale(y, low[1], high[1], HEIGHT - MARGIN, MARGIN)]).round().astype(int)


def _by_class(labels: np.ndarray) -> tuple[np.ndarray, list[tuple[str, str]]]:
    """Each row's place in the legend, and the legend: the commonest classes, then all others as one."""
    counts = Counter(labels.tolist())
    named = sorted(value for value, _ in counts.most_common(len(CLASS_COLOURS)))
    place = {value: at + 1 for at, value in enumerate(named)}  # the others come first, to be drawn underneath
    legend = [("other classes", OTHER_COLOUR), *zip(map(str, named), CLASS_COLOURS, strict=False)]
    return np.array([place.get(value, 0) for value in labels.tolist()]), legend


def _by_range(labels: np.ndarray) -> tuple[np.ndarray, list[tuple[str, str]]]:
    """The same for regression, by quantiles of the first target."""
    values = labels.reshape(len(labels), -1)[:, 0].astype(float)
    edges = np.quantile(values, np.linspace(0, 1, len(RANGE_COLOURS) + 1)[1:-1])
    unit = round_unit(np.ptp(edges)) / 10  # so that no one row's value is printed
    edges = np.rint(edges / unit) * unit
    names = [f"up to {figure(edge, 6)}" for edge in edges] + [f"over {figure(edges[-1], 6)}"]
    return np.searchsorted(edges, values), list(zip(names, RANGE_COLOURS, strict=True))


def _dots(places: np.ndarray) -> str:
    """A line of no length with round caps is a dot, at a quarter of the bytes of a circle element."""
    return "".join(f"M{x} {y}h0" for x, y in places.tolist())
