"""Where the points start."""

import torch
from torch import Generator, Tensor

from decoct.kernels.distances import nearest
from decoct.kernels.ntk import scaled_ntk
from decoct.methods.posterior import as_values
from decoct.progress import Tick, part

ROWS_PER_CENTRE = 200  # more move the centres no further than the optimiser does next
LLOYD_STEPS = 12
DPP_POOL = 8  # candidate rows per point


def random_rows(rows: Tensor, k: int, generator: Generator, tick: Tick) -> Tensor:
    """k of the rows, which are in random order already."""
    return rows[:k].clone()


def kmeans(rows: Tensor, k: int, generator: Generator, tick: Tick) -> Tensor:
    """k centres by Lloyd's algorithm, from k-means++ seeds."""
    rows = rows[: max(ROWS_PER_CENTRE * min(k, 100), 8 * k)]
    centres = _spread_seeds(rows[: max(1024, 4 * k)], k, generator, part(tick, 0, 0.5))
    for step in range(LLOYD_STEPS):
        tick(0.5 + 0.5 * step / LLOYD_STEPS)
        owners = nearest(rows, centres)
        sums = torch.zeros_like(centres)
        for tile, some in zip(rows.split(2048), owners.split(2048), strict=True):
            sums.addmm_(as_values(some, k).T, tile)  # unlike index_add_, a product sums in a fixed order
        counts = torch.bincount(owners, minlength=k)[:, None]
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


def dpp(rows: Tensor, k: int, generator: Generator, tick: Tick) -> Tensor:
    """k diverse rows: each is drawn in proportion to its NTK variance given those before it.

    That is the chain-rule sampler of a determinantal point process, and a randomly pivoted Cholesky factorisation.
    """
    rows = rows[: max(2048, DPP_POOL * k)]
    kernel = scaled_ntk(rows)
    variances, factor, chosen = kernel.diagonal(rows), rows.new_zeros(k, len(rows)), []
    rounding = 1e-3 * variances  # what float32 leaves of a row that is already explained
    for step in range(k):
        tick(step / k)
        pick = torch.multinomial(variances * (variances > rounding) + 1e-30, 1, generator=generator)
        column = (kernel(rows[pick], rows) - factor[:step, pick].T @ factor[:step])[0]
        factor[step] = column / column[pick].clamp(min=1e-3 * kernel.bias**2).sqrt()
        variances = (variances - factor[step].square()).index_fill_(0, pick, 0)
        chosen.append(pick)
    return rows[torch.cat(chosen)]


STARTS = {"kmeans": kmeans, "random": random_rows, "dpp": dpp}
