"""Picks the real rows whose kernel mean is nearest to the data's: kernel herding, then exchanges."""

import torch
from torch import Tensor

from decoct.progress import Tick


def herd(gram: Tensor, means: Tensor, cells: Tensor, m: int, passes: int, tick: Tick) -> Tensor:
    """Positions (m,) of distinct candidates. Point i comes from the cell of candidate i.

    `gram` (c, c) is the kernel between the candidates, and `means` (c,) the data's kernel mean at each. The first
    pass adds one point at a time. Each later pass offers every point its best replacement, so the MMD never rises.
    """
    chosen = torch.zeros(m, dtype=torch.int64, device=gram.device)
    means, half_own = means.float(), gram.diagonal() / 2
    crowding, taken = half_own.clone(), torch.zeros_like(means, dtype=torch.bool)
    for step in range(passes * m):
        tick(step / (passes * m))
        slot = chosen[step % m : step % m + 1]
        if step >= m:
            crowding -= gram[slot][0]
            taken.index_fill_(0, slot, False)
        cost = torch.add(crowding, means, alpha=-min(step + 1, m))
        slot.copy_(cost.masked_fill_(taken | (cells != cells[step % m]), torch.inf).argmin())
        crowding += gram[slot][0]
        taken.index_fill_(0, slot, True)
    return chosen
