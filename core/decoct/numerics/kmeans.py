"""k-means, with sums in a fixed order, so that a seed repeats on every device."""

import torch
from torch import Generator, Tensor

from decoct.numerics.blocks import block_rows
from decoct.numerics.distances import nearest
from decoct.progress import Tick, part

ROWS_PER_CENTRE = 200  # more move the centres no further than the optimiser does next
LLOYD_STEPS = 12


def kmeans(rows: Tensor, k: int, generator: Generator, tick: Tick) -> Tensor:
    """k centres by Lloyd's algorithm, from k-means++ seeds. The rows are in random order."""
    rows, size = rows[: max(ROWS_PER_CENTRE * min(k, 100), 8 * k)], block_rows(k)
    centres = _spread_seeds(rows[: max(1024, 4 * k)], k, generator, part(tick, 0, 0.5))
    for step in range(LLOYD_STEPS):
        tick(0.5 + 0.5 * step / LLOYD_STEPS)
        owners = nearest(rows, centres)
        sums, counts = torch.zeros_like(centres), centres.new_zeros(k, 1)
        for tile, some in zip(rows.split(size), owners.split(size), strict=True):
            members = (torch.arange(k, device=rows.device)[:, None] == some).float()
            sums.addmm_(members, tile)
            counts += members.sum(1, keepdim=True)  # `bincount` would wait on the host
        centres = torch.where(counts > 0, sums / counts.clamp(min=1), centres)
    return centres


def _spread_seeds(rows: Tensor, k: int, generator: Generator, tick: Tick) -> Tensor:
    seeds = [rows[:1]]
    squared = rows.new_full((len(rows),), torch.inf)
    for step in range(1, k):
        tick(step / k)
        squared = torch.minimum(squared, (rows - seeds[-1]).square_().sum(1))
        seeds.append(rows[torch.multinomial(squared + 1e-30, 1, generator=generator)])
    return torch.cat(seeds)
