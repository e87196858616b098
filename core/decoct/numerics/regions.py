"""Compact regions of the data, as in a k-d tree."""

from collections.abc import Iterator

from torch import Tensor

from decoct.numerics.distances import head


def regions(places: Tensor, rows: Tensor, m: int, most: int) -> Iterator[tuple[Tensor, int]]:
    """Halves the `rows` and their m points along the widest column, until no piece has over `most` points."""
    if m <= most:
        yield rows, m
        return
    order = rows[places[rows, places[head(rows)].var(0).argmax()].argsort(stable=True)]
    cut = len(rows) * (m // 2) // m
    # Sorted row numbers are in random order again.
    yield from regions(places, order[:cut].sort().values, m // 2, most)
    yield from regions(places, order[cut:].sort().values, m - m // 2, most)
