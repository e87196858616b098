"""Figures as people read them."""

MISSING = "n/a"


def figure(value: float | None, digits: int = 3) -> str:
    """A few significant digits, or every digit before the point."""
    if value is None:
        return MISSING
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.{digits}g}"


def score(value: float | None, metric: str) -> str:
    """An accuracy as a percentage, or an R² as it is."""
    if value is None:
        return MISSING
    return f"{value:.1%}" if metric == "accuracy" else f"{value:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
