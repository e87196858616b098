"""Picks the rows whose kernel mean is nearest to the data's: kernel herding, then annealed exchanges."""

from functools import partial

import torch
from torch import Generator, Tensor

from decoct.numerics.replay import replay_with
from decoct.progress import Tick

HEAT = 0.15  # the first temperature, over the spread of the candidates' costs after herding
COLD_PASSES = 2
SHUNNED = 1e6  # a cost beyond any other
NOISE_STRIDE = 7_919  # a prime, so that each step reads the one vector of noise from another place


def herd(
    gram: Tensor,
    means: Tensor,
    cells: Tensor,
    m: int,
    passes: int,
    generator: Generator,
    tick: Tick,
    shunned: Tensor | None = None,
) -> Tensor:
    """Positions (m,) of distinct candidates, from their kernel matrix and the data's kernel mean at each.

    Point i comes from the cell of candidate i, and is one of the `shunned` only where that cell has no other.

    The first pass adds one point at a time. Each later pass offers every point all replacements, and takes a good one
    at random, and in the last passes the best.
    """
    cells = cells[: len(gram)]
    chosen = torch.zeros(m, dtype=torch.int64, device=gram.device)
    means, crowding = means.float(), gram.diagonal() / 2
    barred = torch.zeros_like(means)  # infinite for the rows that are taken
    strangers = torch.zeros_like(gram[:m]).masked_fill_(cells != cells[:m, None], torch.inf)
    if shunned is not None:
        strangers += SHUNNED * shunned
    noise = means.new_zeros(2 * len(means))

    def sweep(*, adding: bool) -> None:
        for place, slot in enumerate(chosen.split(1)):
            if not adding:
                crowding.sub_(gram[slot][0])
                barred.index_fill_(0, slot, 0)
            offset = place * NOISE_STRIDE % len(means)
            cost = torch.add(crowding, means, alpha=-(place + 1 if adding else m)).add_(barred).add_(strangers[place])
            slot.copy_(cost.add_(noise[offset : offset + len(means)]).argmin())
            crowding.add_(gram[slot][0])
            barred.index_fill_(0, slot, torch.inf)

    sweep(adding=True)
    heat = HEAT * (crowding - m * means - gram.diagonal() / 2).std(correction=0)
    exchange = replay_with(generator)(partial(sweep, adding=False))
    for number in range(1, passes):
        tick(number / passes)
        # Adding Gumbel noise to the costs makes their argmin a draw from the Boltzmann distribution.
        noise.exponential_(generator=generator).clamp_(min=1e-20).log_()
        noise.mul_(heat * max(0.0, 1 - number / max(1, passes - COLD_PASSES)))
        exchange()
    return chosen
