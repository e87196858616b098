"""Rules between two columns. Each search screens all pairs at once, and gives those that may hold."""

from collections.abc import Iterator

import numpy as np

from decoct.data.coder import Heading
from decoct.rules.rule import KEPT_SHARE, Rule, least_surprise

Searched = dict[int, Heading]

FEW_VALUES = 64  # a column with more has no combinations worth listing
MOST_VALUES = 2_048  # in all columns whose combinations are counted
EXPECTED_ROWS, NEXT_TO_NONE = 20, 1 / 50  # a combination never occurs if chance gives that many rows, and it this share
SHOWN_TWICE = 0.3  # of the rows must repeat a value, to show that it always comes with the same other one


def orders(cells: np.ndarray, searched: Searched) -> Iterator[Rule]:
    for kind, words in (("number", "is at most"), ("time", "is never after")):
        columns = np.array([at for at, each in searched.items() if each.kind == kind], int)
        values = cells[:, columns]
        for a, own in zip(columns.tolist(), values.T, strict=True):
            below, above = (values > own[:, None]).mean(0), (values < own[:, None]).mean(0)
            for b in columns[(above <= 1 - KEPT_SHARE) & (below > above)].tolist():
                yield _order(f"{searched[a].name!r} {words} {searched[b].name!r}", a, b)


def _order(words: str, a: int, b: int) -> Rule:
    return Rule(words, (a, b), lambda rows: ~(rows[:, a] > rows[:, b]), ties=False)


def value_pairs(cells: np.ndarray, searched: Searched) -> Iterator[Rule]:
    """One column that determines another, and else values of two that never occur together."""
    coded = {at: np.unique(cells[:, at], return_inverse=True) for at in searched}
    coded = {at: each for at, each in coded.items() if len(each[0]) > 1}
    settled: set[frozenset[int]] = set()
    for search in (_determinations, _missing_combinations) if len(coded) > 1 else ():
        for rule in search(coded, searched):
            a, b = rule.columns
            parts = searched[a].part_of, searched[b].part_of
            if frozenset(rule.columns) not in settled and None in parts and parts[0] != b and parts[1] != a:
                settled.add(frozenset(rule.columns))
                yield rule


Coded = dict[int, tuple[np.ndarray, np.ndarray]]  # each column's sorted values, and each row's position among them


def _determinations(coded: Coded, searched: Searched) -> Iterator[Rule]:
    """Sorted by one column, another hardly changes: within equal values, or at all, as a bracket does with an age."""
    columns, codes = np.array(list(coded)), np.column_stack([each for _, each in coded.values()]).astype(np.int16)
    by_chance = (codes[1:] != codes[:-1]).mean(0)
    enough = (1 - KEPT_SHARE) * by_chance * (by_chance >= least_surprise(len(codes))) - 1e-9
    for place, a in enumerate(columns.tolist()):
        ordered = codes[np.argsort(codes[:, place], kind="stable")]
        changes = ordered[1:] != ordered[:-1]
        repeats = ~changes[:, place]
        in_steps = repeats.mean() < SHOWN_TWICE
        for b in columns[(changes if in_steps else changes[repeats]).mean(0) < enough].tolist():
            if b != a and not (in_steps and searched[a].kind == "category"):
                yield _determination(f"{searched[a].name!r} determines {searched[b].name!r}", a, b, coded, in_steps)


def _determination(words: str, a: int, b: int, coded: Coded, in_steps: bool) -> Rule:
    (causes, rows_causes), (effects, rows_effects) = coded[a], coded[b]
    pairs, counts = np.unique(rows_causes * len(effects) + rows_effects, return_counts=True)
    pairs, usual = pairs[np.argsort(counts, kind="stable")], np.empty(len(causes))
    usual[pairs // len(effects)] = effects[pairs % len(effects)]  # the commonest is written last

    def kept(rows: np.ndarray) -> np.ndarray:
        above = _places(causes, rows[:, a])
        known, as_above = _same(causes[above], rows[:, a]), _same(usual[above], rows[:, b])
        return as_above | ~known & (_same(usual[(above - 1).clip(0)], rows[:, b]) | (not in_steps))

    return Rule(words, (a, b), kept, ties=True)


def _missing_combinations(coded: Coded, searched: Searched) -> Iterator[Rule]:
    columns = sorted((at for at in coded if len(coded[at][0]) <= FEW_VALUES), key=lambda at: len(coded[at][0]))
    starts = np.cumsum([0, *(len(coded[at][0]) for at in columns)])
    starts = starts[starts <= MOST_VALUES]
    if len(starts) < 3:
        return
    places = np.column_stack([coded[at][1] + start for at, start in zip(columns, starts[:-1], strict=False)])
    one_hots = np.zeros((len(places), starts[-1]), np.float32)
    np.put_along_axis(one_hots, places, 1, 1)
    counts = one_hots.T @ one_hots
    expected = np.outer(counts.diagonal(), counts.diagonal()) / len(places)
    never = (expected >= EXPECTED_ROWS) & (counts <= NEXT_TO_NONE * expected)
    missed = np.add.reduceat(np.add.reduceat(never * expected, starts[:-1], 0), starts[:-1], 1) / len(places)
    for i, j in np.argwhere(np.triu(missed >= least_surprise(len(places)), 1)):
        (a, b), block = (columns[i], columns[j]), never[starts[i] : starts[i + 1], starts[j] : starts[j + 1]]
        words = f"{searched[a].name!r} and {searched[b].name!r} never take certain values together"
        yield _combination(words, a, b, coded, block.copy())


def _combination(words: str, a: int, b: int, coded: Coded, never: np.ndarray) -> Rule:
    values = {at: coded[at][0] for at in (a, b)}
    return Rule(words, (a, b), lambda rows: ~never[*(_places(values[at], rows[:, at]) for at in values)], ties=False)


def _places(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return np.searchsorted(values, cells).clip(max=len(values) - 1)


def _same(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a == b) | np.isnan(a) & np.isnan(b)
