"""Features that say which side of its quantiles each cell is on. Their mean holds every column's distribution.

A Gaussian kernel, at a width that m points can match, sees neither a spike nor the hour of the day.
"""

import torch
from torch import Tensor

from decoct.numerics.distances import head

PER_COLUMN, IN_ALL = 48, 2_048
RESPONSES = 2  # the first so many also multiply the features, which gives what a tree's split looks at


class Thresholds:
    def __init__(self, real: Tensor) -> None:
        """From the ranks of shuffled real rows."""
        count, ordered = max(2, min(PER_COLUMN, IN_ALL // real.shape[1])), head(real).sort(0).values
        places = torch.arange(count + 1, device=real.device) * (len(ordered) - 1) // count
        levels = [each.unique() for each in ordered[places].T]
        self._cuts = torch.cat([(each[1:] + each[:-1]) / 2 for each in levels])
        sizes = real.new_tensor([len(each) - 1 for each in levels], dtype=torch.int64)
        self._columns = torch.arange(len(levels), device=real.device).repeat_interleave(sizes)
        self._weights = (sizes[self._columns] * len(levels)).rsqrt()  # every column counts the same
        self._shares = (ordered[:, self._columns] > self._cuts).float().mean(0)

    def __call__(self, ranked: Tensor, responses: Tensor) -> Tensor:
        cells = ranked.T.contiguous().index_select(0, self._columns).T  # whole columns are copied far faster
        features = cells.gt_(self._cuts).sub_(self._shares).mul_(self._weights)
        products = [features * each[:, None] for each in responses.T[:RESPONSES].clamp(-3, 3)]
        return torch.cat([features, *products], 1) if products else features
