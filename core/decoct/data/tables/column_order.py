"""One order for the columns of records, or of batches, that each have only some of them."""

from collections.abc import Hashable, Iterable
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)


def merged_order(records: Iterable[Iterable[Name]]) -> list[Name]:
    """The order of the fullest record. Any other name goes before the one that follows it in its own record."""
    merged: dict[Name, None] = {}
    for names in sorted(dict.fromkeys(map(tuple, records)), key=len, reverse=True):
        if all(name in merged for name in names):
            continue
        before: dict[Name, list[Name]] = {}
        new: list[Name] = []
        for name in names:
            if name in merged:
                before[name], new = new, []
            else:
                new.append(name)
        merged = dict.fromkeys([*(each for name in merged for each in (*before.get(name, ()), name)), *new])
    return list(merged)
