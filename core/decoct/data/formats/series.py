"""Column names that are values themselves: 0, 1, 2, years, wavelengths or days. Unlike data, they form a series."""

import re
from itertools import pairwise

from decoct.data.tables import dates

SURELY_EVEN = 6  # so many numbers in even steps are no accident, even if they all recur below
SURELY_SORTED = 10  # nor are so many in uneven steps, if no row below is in order
ROUNDING = 0.1  # the share by which the steps of a long, rounded series may differ
_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]{1,2})?")
_DATE = re.compile(dates.PATTERN)


def is_series(row: list[str], below: list[list[str]]) -> bool:
    """Whether `row` names the columns of values `below` it."""
    pairs = zip(row, below[0], strict=True)
    if len(row) > 1 and all(_DATE.fullmatch(name.lower()) and _NUMBER.fullmatch(cell) for name, cell in pairs):
        return True
    if not (steps := _steps(row)):
        return False
    names = _numbers(row)
    if not _are_even(steps):
        return len(names) >= SURELY_SORTED and not any(map(_steps, below))
    if _are_even(_steps(below[0])):
        return False
    novel = 2 * sum(all(each[at] != name for each in below) for at, name in enumerate(row)) > len(row)
    # Names seldom fall, so a few falling numbers must also be of another size than the rows below.
    inside = [min(names) <= number <= max(names) for each in below for number in _numbers(each)]
    likely = steps[0] > 0 or 2 * sum(inside) < len(inside)
    return len(names) >= SURELY_EVEN or (novel and likely and (len(names) > 2 or names == [0, 1]))


def _numbers(row: list[str]) -> list[float]:
    return [float(cell.replace(",", ".")) for cell in row if _NUMBER.fullmatch(cell)]


def _steps(row: list[str]) -> list[float]:
    """Between the row's numbers, if all go up or all go down."""
    steps = [later - earlier for earlier, later in pairwise(_numbers(row))]
    return steps if all(step > 0 for step in steps) or all(step < 0 for step in steps) else []


def _are_even(steps: list[float]) -> bool:
    slack = ROUNDING if len(steps) + 1 >= SURELY_EVEN else 1e-6
    return bool(steps) and max(steps) - min(steps) <= slack * abs(steps[0])
