"""The geometry of small charts. The templates turn it into SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from decoct.evaluation.wording import figure

# The plotting area inside a line chart's 300 x 170 box.
LEFT, RIGHT, TOP, BOTTOM = 48.0, 288.0, 10.0, 132.0
MOST_VERTICES = 120  # one for every second pixel
MOST_MARKED = 12  # a curve with more vertices than this is drawn without dots

Curve = Sequence[tuple[float, float | None]]


@dataclass(frozen=True)
class Line:
    role: str  # the CSS class that colours it
    vertices: list[tuple[float, float]]
    marked: bool


@dataclass(frozen=True)
class LineChart:
    title: str
    x_label: str
    lines: list[Line]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def rescale(values: np.ndarray, low: float, high: float, start: float, end: float) -> np.ndarray:
    """Maps low..high to start..end, to a tenth of a pixel. Where low equals high, all go to the middle."""
    shares = (values - low) / (high - low) if high > low else np.full(np.shape(values), 0.5)
    return np.round(start + shares * (end - start), 1)


def round_ticks(low: float, high: float) -> np.ndarray:
    """Two to six multiples of 1, 2 or 5 times a power of ten that enclose low..high."""
    rough = ((high - low) or abs(high) or 1.0) / 4
    power = 10 ** np.floor(np.log10(rough))
    step = next(each * power for each in (1, 2, 5, 10) if each * power >= rough)
    first = np.floor(low / step)
    return np.arange(first, max(np.ceil(high / step), first + 1) + 1) * step


def line_chart(
    title: str, x_label: str, curves: dict[str, Curve], *, log_x: bool = False, from_zero: bool = True
) -> LineChart | None:
    """Curves by their role, or None if none has a value. With `log_x`, each x is a tick and y is `from_zero`."""
    tables = {role: np.array([pair for pair in curve if pair[1] is not None], float) for role, curve in curves.items()}
    tables = {role: table[np.argsort(table[:, 0])] for role, table in tables.items() if len(table)}
    if not tables:
        return None
    xs, ys = np.concatenate(list(tables.values())).T
    x_ticks = np.unique(xs) if log_x else np.unique(np.linspace(xs.min(), xs.max(), 3).round())
    y_ticks = round_ticks(min(ys.min(), 0) if log_x and from_zero else ys.min(), ys.max())
    warp = np.log if log_x else np.asarray

    def across(values: np.ndarray) -> list[float]:
        return rescale(warp(values), warp(xs).min(), warp(xs).max(), LEFT + 6, RIGHT - 6).tolist()

    def up(values: np.ndarray) -> list[float]:
        return rescale(values, y_ticks[0], y_ticks[-1], BOTTOM, TOP).tolist()

    lines = []
    for role, table in tables.items():
        x, y = evenly(table, MOST_VERTICES).T
        lines.append(Line(role, list(zip(across(x), up(y), strict=True)), marked=len(x) <= MOST_MARKED))
    return LineChart(
        title,
        x_label,
        lines,
        list(zip(across(x_ticks), map(figure, x_ticks), strict=True)),
        list(zip(up(y_ticks), map(figure, y_ticks), strict=True)),
    )


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` evenly spaced rows, the first and the last among them."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]
