"""Finds the rules that a table's rows keep: orders, sums, one column fixing another, combinations that never occur."""

import numpy as np

from decoct.data.coder import Heading
from decoct.rules.formulas import formulas
from decoct.rules.pairs import orders, value_pairs
from decoct.rules.rule import KEPT_SHARE, Rule, least_surprise

SEARCHED_ROWS, SEARCHED_CELLS = 10_000, 2**19
SEARCHED_COLUMNS = 256  # of a wider table the first and the last, where its labels are, since every pair is tried
MOST_RULES = 256  # the most surprising


def find_rules(cells: np.ndarray, headings: list[Heading]) -> list[Rule]:
    """The rules of these shuffled rows, the most surprising first."""
    half, everything = SEARCHED_COLUMNS // 2, range(len(headings))
    searched = {at: headings[at] for at in sorted({*everything[:half], *everything[-half:]})}
    cells = np.asfortranarray(cells[: min(SEARCHED_ROWS, SEARCHED_CELLS // len(searched))])
    shuffled, found = np.random.default_rng(0).permuted(cells, axis=0), []
    for search in (formulas, orders, value_pairs):
        for rule in search(cells, searched):
            share = rule.kept(cells).mean()
            if share >= KEPT_SHARE and (surprise := share - rule.kept(shuffled).mean()) >= least_surprise(len(cells)):
                found.append((surprise, rule))
    return [rule for _, rule in sorted(found, key=lambda each: -each[0])[:MOST_RULES]]


def tied_groups(rules: list[Rule], headings: list[Heading]) -> np.ndarray:
    """A number for each column, which columns share if they must come from one row."""
    groups = np.array([at if each.part_of is None else each.part_of for at, each in enumerate(headings)])
    for rule in rules:
        if rule.ties:
            groups[np.isin(groups, groups[list(rule.columns)])] = groups[rule.columns[0]]
    return np.unique(groups, return_inverse=True)[1]
