"""Figures as people read them."""

from typing import Any

MISSING = "n/a"
METRIC_NAMES = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "r2": "R²",
    "mae": "absolute error",
}
OUTPUT_NAMES = {"classification": "classes", "regression": "targets", "multilabel": "labels"}
LOWER_IS_BETTER = ("log_loss", "mae")


def figure(value: float | None, digits: int = 3) -> str:
    """A few significant digits, or every digit before the point."""
    if value is None:
        return MISSING
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.{digits}g}"


def score(value: float | None, metric: str) -> str:
    """An accuracy as a percentage, an error in its units, and any other score to three places."""
    if value is None or metric == "mae":
        return figure(value)
    return f"{value:.1%}" if metric.endswith("accuracy") else f"{value:.3f}"


def distance(figures: dict[str, Any], name: str) -> str:
    """An MMD, or its bound where it is too small to be told from its noise."""
    value, noise = figures[name], figures["uncertainty"].get(name) or 0
    return f"under {figure(value + 2 * noise, 2)}" if value < 2 * noise else figure(value)


def file_size(count: float) -> str:
    power = min((len(str(int(count))) - 1) // 3, 4)
    return f"{figure(count / 1000**power)} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
