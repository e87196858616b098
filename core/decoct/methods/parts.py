"""Splits a large set of points into parts that are fitted separately, so that time grows linearly with m."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from decoct.numerics.regions import regions

WHOLE_POINTS = 512  # a sketch of a few thousand landmarks describes no more than this well
PART_POINTS = 200  # the parts of a larger set; the cost of each point grows with this


@dataclass(frozen=True)
class Part:
    """Some cells of the data, each a class or a region of one, whose points are fitted together."""

    rows: Tensor  # (n,) row numbers. Any prefix draws on the cells in proportion to their points.
    cells: Tensor  # (n,) each row's cell
    weights: Tensor  # (n,) summing to 1, and within a cell to its share of the points
    m: int


def parts(latents: Tensor, members: tuple[Tensor, ...], counts: list[int]) -> Iterator[Part]:
    """The parts, for classes with these rows and these numbers of points."""
    most = WHOLE_POINTS if sum(counts) <= WHOLE_POINTS else PART_POINTS
    group: list[tuple[Tensor, int]] = []
    for rows, count in zip(members, counts, strict=True):
        for cell in regions(latents, rows, count, most):
            if sum(k for _, k in group) + cell[1] > most:
                yield _join(group)
                group = []
            group.append(cell)
    yield _join(group)


def _join(cells: list[tuple[Tensor, int]]) -> Part:
    m, rows = sum(k for _, k in cells), torch.cat([each for each, _ in cells])
    turns = torch.cat([(torch.arange(len(each), device=rows.device) + 0.5) / k for each, k in cells])
    numbers = torch.cat([torch.full_like(each, number) for number, (each, _) in enumerate(cells)])
    weights = turns.new_tensor([k / m / len(each) for each, k in cells])[numbers]
    order = turns.argsort(stable=True)
    return Part(rows[order], numbers[order], weights[order], m)
