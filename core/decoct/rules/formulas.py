"""Columns that follow from others: exactly as their sum, or closely as a linear function or a product of powers."""

from collections.abc import Callable, Iterator

import numpy as np

from decoct.data.coder import Heading
from decoct.rules.rule import KEPT_SHARE, Rule, least_surprise

UNEXPLAINED = 0.03  # of a column's variance, at most. With more, every column of a real table is tied to every other.
MOST_TERMS = 64
TERM_MATTERS = 0.1  # a term's partial correlation, squared
OUTSIDE_BAND = 0.005  # of the rows, on each side
SUM_TOLERANCES = (1e-6, 1e-3)  # relative; the second allows for parts that were rounded
RIDGE = 1e-10


def formulas(cells: np.ndarray, searched: dict[int, Heading]) -> Iterator[Rule]:
    amounts = [at for at, each in searched.items() if each.kind in ("number", "time")]
    positive = [at for at in amounts if searched[at].kind == "number" and (cells[:, at] > 0).all()]
    sums: list[Rule] = []
    close: dict[frozenset[int], Rule] = {}
    for columns, form in ((amounts, np.nan_to_num), (positive, _logarithms)):
        for target, terms, coefficients in _near_fits(form(cells[:, columns])):
            total, parts = columns[target], [columns[each] for each in terms]
            name, names = searched[total].name, ", ".join(repr(searched[each].name) for each in parts)
            if len(parts) > 1 and (rule := _sum(f"{name!r} is the sum of {names}", total, parts, cells)):
                sums += [rule] * all({*rule.columns} != {*each.columns} for each in sums)
            rule = _band(f"{name!r} closely follows {names}", total, parts, coefficients, form, cells)
            close.setdefault(frozenset(rule.columns), rule)
    exact = {frozenset(each.columns) for each in sums}
    yield from (*sums, *(rule for columns, rule in close.items() if columns not in exact))


def _logarithms(values: np.ndarray) -> np.ndarray:
    return np.log(np.fmax(values, np.finfo(np.float64).tiny))


def _near_fits(values: np.ndarray) -> Iterator[tuple[int, list[int], np.ndarray]]:
    """Each column that a few others nearly explain: with those, and their least-squares coefficients."""
    spans = np.ptp(values, axis=0)
    values = (values - values.min(0)) / np.where(spans > 0, spans, 1)  # so that no square overflows
    scales = np.where(spans > 0, values.std(0), 1)
    values, scales = (values - values.mean(0)) / scales, scales * spans
    correlations = values.T @ values / len(values) + RIDGE * np.eye(values.shape[1])
    explained = np.linalg.inv(correlations).diagonal() * UNEXPLAINED >= 1
    for target in np.flatnonzero(explained & (spans > 0)).tolist():
        terms = _forward_selection(correlations, target, least_surprise(len(values)))
        precision = np.linalg.inv(correlations[np.ix_([target, *terms], [target, *terms])])
        partial = precision[0, 1:] ** 2 / (precision[0, 0] * precision.diagonal()[1:])
        terms = sorted(each for each, share in zip(terms, partial, strict=True) if share >= TERM_MATTERS)
        fit = np.linalg.solve(correlations[np.ix_(terms, terms)], correlations[terms, target])
        if 1 - fit @ correlations[terms, target] <= UNEXPLAINED:
            yield target, terms, fit * scales[target] / scales[terms]


def _forward_selection(correlations: np.ndarray, target: int, least_gain: float) -> list[int]:
    """Adds the column that explains most of what is left, while that is a share worth having: a pivoted Cholesky."""
    left, shared = correlations.diagonal().copy(), correlations[target].copy()
    factor, terms = np.zeros((MOST_TERMS, len(left))), []
    for step in range(MOST_TERMS):
        gains = shared**2 / np.maximum(left, RIDGE) * (left > 100 * RIDGE)
        gains[target] = 0
        if gains[best := int(gains.argmax())] <= least_gain * left[target] or left[target] <= 100 * RIDGE:
            break
        factor[step] = (correlations[best] - factor[:step, best] @ factor[:step]) / left[best] ** 0.5
        left, shared = left - factor[step] ** 2, shared - factor[step, target] * factor[step]
        terms.append(best)
    return terms


def _sum(words: str, total: int, parts: list[int], cells: np.ndarray) -> Rule | None:
    def within(rows: np.ndarray, tolerance: float) -> np.ndarray:
        gaps = np.abs(np.nansum(rows[:, parts], 1) - rows[:, total])
        return ~(gaps > tolerance * np.nansum(np.abs(rows[:, parts]), 1))

    tolerance = next((each for each in SUM_TOLERANCES if within(cells, each).mean() >= KEPT_SHARE), None)
    return None if tolerance is None else Rule(words, (total, *parts), lambda rows: within(rows, tolerance), ties=True)


def _band(
    words: str, target: int, terms: list[int], fit: np.ndarray, form: Callable[..., np.ndarray], cells: np.ndarray
) -> Rule:
    def errors(rows: np.ndarray) -> np.ndarray:
        return form(rows[:, target]) - form(rows[:, terms]) @ fit

    low, high = np.quantile(errors(cells), [OUTSIDE_BAND, 1 - OUTSIDE_BAND])
    middle, reach = (low + high) / 2, (high - low) / 2 + SUM_TOLERANCES[0] * np.ptp(form(cells[:, target]))
    return Rule(words, (target, *terms), lambda rows: np.abs(errors(rows) - middle) <= reach, ties=True)
