"""Rules that a table's rows keep: orders, sums, one column determining another, and combinations that never occur.

Cells are floats (rows, columns): numbers and times in their own units, a code for each category, NaN where empty.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

KEPT_SHARE = 0.97  # of the real rows keep a rule
LEAST_SURPRISE = 0.02  # and this much less of them would by chance, with the columns shuffled apart
FEW_KINDS = 64  # a column with more values has no combinations worth listing
EXPECTED_ROWS = 20  # a combination never occurs if chance would give it this many rows, and it has a fiftieth of that


@dataclass(frozen=True)
class Rule:
    words: str
    kept: Callable[[np.ndarray], np.ndarray]  # which of these rows keep it


def find_rules(cells: np.ndarray, names: list[str], kinds: list[str]) -> list[Rule]:
    """`kinds` are numpy's: "f" for numbers, "M" for times, and "O" for categories."""
    shuffled = np.random.default_rng(0).permuted(cells, axis=0)
    candidates = [*_orders(cells, names, kinds), *_totals(cells, names, kinds), *_combinations(cells, names)]
    shares = ((rule, rule.kept(cells).mean()) for rule in candidates)
    return [rule for rule, share in shares if KEPT_SHARE <= share >= rule.kept(shuffled).mean() + LEAST_SURPRISE]


def _orders(cells: np.ndarray, names: list[str], kinds: list[str]) -> Iterator[Rule]:
    for a, b in permutations(range(len(names)), 2):
        if kinds[a] == kinds[b] != "O" and (cells[:, a] <= cells[:, b]).mean() >= 0.5:
            words = "is never after" if kinds[a] == "M" else "is at most"
            yield Rule(f"{names[a]!r} {words} {names[b]!r}", lambda rows, a=a, b=b: ~(rows[:, a] > rows[:, b]))  # type: ignore[misc]


def _totals(cells: np.ndarray, names: list[str], kinds: list[str]) -> Iterator[Rule]:
    """A column's parts are those whose least-squares coefficient is near 1."""
    columns = [at for at, kind in enumerate(kinds) if kind == "f"]
    numbers = np.nan_to_num(cells[:, columns])
    numbers = numbers - numbers.mean(0)
    scales = numbers.std(0) + 1e-300
    correlations = (numbers / scales).T @ (numbers / scales) / len(numbers)
    precision = np.linalg.inv(correlations + 1e-6 * np.eye(len(columns)))
    for at, total in enumerate(columns):
        coefficients = -precision[at] / precision[at, at] * scales[at] / scales
        parts = [column for column, each in zip(columns, coefficients, strict=True) if abs(each - 1) < 0.25]

        def kept(rows: np.ndarray, total: int = total, parts: list[int] = parts) -> np.ndarray:
            gaps = np.abs(np.nansum(rows[:, parts], 1) - rows[:, total])
            return ~(gaps > 1e-3 * np.nansum(np.abs(rows[:, parts]), 1))

        if len(parts) > 1:
            yield Rule(f"{names[total]!r} is the sum of {', '.join(repr(names[each]) for each in parts)}", kept)


def _combinations(cells: np.ndarray, names: list[str]) -> Iterator[Rule]:
    values = {at: found for at in range(len(names)) if 1 < len(found := np.unique(cells[:, at])) <= FEW_KINDS}
    codes = {at: np.searchsorted(found, cells[:, at]) for at, found in values.items()}
    for a, b in combinations(values, 2):
        shape = len(values[a]), len(values[b])
        counts = np.bincount(codes[a] * shape[1] + codes[b], minlength=np.prod(shape)).reshape(shape)
        expected = np.outer(counts.sum(1), counts.sum(0)) / len(cells)
        never = (expected >= EXPECTED_ROWS) & (50 * counts <= expected)

        def kept(rows: np.ndarray, a: int = a, b: int = b, never: np.ndarray = never) -> np.ndarray:
            places = (np.searchsorted(values[at], rows[:, at]).clip(max=len(values[at]) - 1) for at in (a, b))
            return ~never[tuple(places)]

        if not never.any():
            continue
        words = f"{names[a]!r} and {names[b]!r} never take certain values together"
        for cause, effect, axis in ((b, a, 0), (a, b, 1)):
            if ((counts > 0).sum(axis) == 1).all():
                words, never[:] = f"{names[cause]!r} determines {names[effect]!r}", counts == 0
        yield Rule(words, kept)
