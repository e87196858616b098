"""Rows near a row, in time that grows with the rows and not with their square."""

import numpy as np
import torch
from torch import Tensor

from decoct.data.parallel import in_parallel
from decoct.numerics.distances import HEAD_ROWS, squared_distances
from decoct.numerics.regions import regions
from decoct.progress import Tick

NEIGHBOURS = 5
REGION_ROWS = 2_048  # a row's neighbours are sought in its own region of the data, of at most this many


def ranks(cells: np.ndarray, real: np.ndarray) -> np.ndarray:
    """The share of some `real` rows below each cell, with equal ones counted half. An empty cell is the lowest."""
    found = np.empty(cells.shape, np.float32)

    def rank(at: int) -> np.ndarray:
        known, ours = (np.nan_to_num(each[:, at], nan=-np.inf) for each in (real[:HEAD_ROWS], cells))
        values, counts = np.unique(known, return_counts=True)
        return np.interp(ours, values, (counts.cumsum() - counts / 2) / len(known))

    for at, column in enumerate(in_parallel(rank, range(cells.shape[1]))):
        found[:, at] = column
    return found


def near_rows(
    places: Tensor, strata: np.ndarray, wanted: np.ndarray, originals: np.ndarray | None, tick: Tick
) -> np.ndarray:
    """For each of the `wanted` rows, about the nearest others of its stratum: (wanted, NEIGHBOURS) row numbers."""
    if originals is not None:  # a row's own copies are no neighbours
        distinct, numbers = np.unique(originals[: len(places)], return_inverse=True)
        places = places[torch.from_numpy(distinct).to(places.device)]
        return distinct[near_rows(places, strata[distinct], numbers[wanted], None, tick)]
    device, order = places.device, np.argsort(strata, kind="stable")
    found = torch.zeros(len(places), NEIGHBOURS, dtype=torch.int64, device=device)
    asked = torch.from_numpy(np.isin(np.arange(len(places)), wanted)).to(device)
    done = 0
    for members in torch.from_numpy(order).to(device).split(np.bincount(strata).tolist()):
        for rows, _ in regions(places, members, len(members), REGION_ROWS):
            tick((done := done + len(rows)) / len(places))
            askers = rows[asked[rows]]
            distances = squared_distances(places[askers], places[rows])
            nearest = distances.topk(min(NEIGHBOURS + 1, len(rows)), largest=False).indices
            others = nearest[:, 1:] if len(rows) > 1 else nearest  # the first is the row itself, or equal to it
            found[askers] = rows[others.repeat(1, NEIGHBOURS)[:, :NEIGHBOURS]] if len(askers) else 0
    return found.cpu().numpy()[wanted]
