"""Where the points start."""

import torch
from torch import Generator, Tensor

from decoct.methods.contract import Problem
from decoct.numerics.distances import HEAD_ROWS, head, spread
from decoct.numerics.kernels.joint import with_labels
from decoct.numerics.kernels.ntk import scaled_ntk
from decoct.numerics.kmeans import kmeans
from decoct.progress import Tick, part


def starting_points(problem: Problem, tick: Tick) -> tuple[Tensor, Tensor]:
    """The first points (m, p) and their targets. Responses are clustered with the rows, and count as much as a row."""
    task, latents, start, strata = problem.task, problem.latents, STARTS[problem.options.init], len(problem.counts)
    responses, p = task.responses(problem.targets), latents.shape[1]
    weight = spread(head(latents)) * (p / task.outputs) ** 0.5
    rows, found, firsts = with_labels(latents, weight * responses), [], []
    for number, (members, count) in enumerate(zip(problem.members, problem.counts, strict=True)):
        found.append(start(rows[members], count, problem.generator, part(tick, number / strata, (number + 1) / strata)))
        firsts.append(members[:count])
    points, targets = torch.cat(found), problem.targets[torch.cat(firsts)]
    task.responses(targets).copy_(points[:, p:] / weight)
    return points[:, :p].contiguous(), task.nearest_valid(targets)


def random_rows(rows: Tensor, k: int, generator: Generator, tick: Tick) -> Tensor:
    """k of the rows, which are in random order already."""
    return rows[:k]


def dpp(rows: Tensor, k: int, generator: Generator, tick: Tick) -> Tensor:
    """k diverse rows: each is drawn in proportion to its NTK variance given those before it.

    That is the chain-rule sampler of a determinantal point process, and a randomly pivoted Cholesky factorisation.
    """
    rows = rows[: HEAD_ROWS + 8 * k]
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
