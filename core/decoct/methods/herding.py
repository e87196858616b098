"""Picks the rows whose kernel mean is nearest to the data's: kernel herding, then annealed exchanges."""

import torch
from torch import Generator, Tensor

from decoct.numerics.replay import replay_with
from decoct.progress import Tick

HEAT = 0.15  # the first temperature, over the spread of the candidates' costs after herding
COLD_PASSES = 2
SHUNNED, TAKEN = 1e6, 1e12  # costs beyond any other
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
    n, own, means = len(gram), gram.diagonal().clone(), means.float()
    places, chosen = torch.arange(m, device=gram.device), torch.zeros(m, dtype=torch.int64, device=gram.device)
    alone = own / 2 if shunned is None else own / 2 + SHUNNED * shunned
    alone = torch.where(cells[:n] == cells[:m, None], alone, torch.inf)

    def sweep(costs: Tensor) -> None:
        """Each point takes the least of its `costs` (m, n), to which the points before it add their kernel rows."""
        before = torch.zeros_like(gram[:1])
        for cost, slot in zip(costs.split(1), chosen.split(1), strict=True):
            torch.argmin(cost.add_(before), 1, out=slot)
            before += gram.index_select(0, slot)

    gram.diagonal().fill_(TAKEN)  # so a point's own row bars it from being taken again
    sweep(torch.addr(alone, places + 1.0, means, alpha=-1))
    crowding = gram[chosen].scatter_(1, chosen[:, None], own[chosen, None]).sum(0)
    heat = HEAT * (crowding - m * means).std(correction=0)
    noise, after, offsets = means.new_zeros(2 * n), (places[:, None] < places).float(), places * NOISE_STRIDE % n
    alone -= m * means

    @replay_with(generator)
    def exchange() -> None:
        costs = noise.unfold(0, n, 1).index_select(0, offsets).add_(alone)
        sweep(costs.addmm_(after, gram.index_select(0, chosen)))

    for number in range(1, passes):
        tick(number / passes)
        # Adding Gumbel noise to the costs makes their argmin a draw from the Boltzmann distribution.
        noise.exponential_(generator=generator).clamp_(min=1e-20).log_()
        noise.mul_(heat * max(0.0, 1 - number / max(1, passes - COLD_PASSES)))
        exchange()
    gram.diagonal().copy_(own)
    return chosen
