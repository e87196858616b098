"""Real rows for LD: each point's nearest row, and exchanges that make kernel learners predict better."""

import torch
from torch import Tensor

from decoct.kernels.distances import median_distance, squared_distances
from decoct.kernels.joint import with_labels
from decoct.kernels.ntk import scaled_ntk
from decoct.kernels.radial import Gaussian
from decoct.methods.posterior import as_values
from decoct.methods.problem import Problem
from decoct.methods.readouts import ridge
from decoct.progress import Tick

EXCHANGES = {"low": 200, "normal": 600, "high": 3_000}  # for 100 points; each costs more in a larger set
MOST_POINTS = 1_024  # in a larger set no affordable number of exchanges shows
JUDGES = 3_072  # the rows that an exchange is judged on
OFFERS = 96  # rows offered in each exchange


def nearest_rows(problem: Problem, points: Tensor, targets: Tensor | None) -> Tensor:
    """For each point, the nearest row of its own class that no earlier point took: (m,) row numbers."""
    rows = problem.latents
    if problem.targets is not None and not problem.classified:
        rows, points = with_labels(rows, problem.targets), with_labels(points, targets)
    classes = targets if targets is not None and problem.classified else points.new_zeros(len(points))
    chosen = points.new_zeros(len(points), dtype=torch.int64)
    for position, members in enumerate(problem.members()):
        candidates, taken = rows[members], torch.zeros_like(members, dtype=torch.bool)
        for slots in (classes == position).nonzero()[:, 0].split(64):
            for slot, distances in zip(slots, squared_distances(points[slots], candidates), strict=True):
                pick = distances.masked_fill_(taken, torch.inf).argmin(0, keepdim=True)
                taken.index_fill_(0, pick, True)
                chosen[slot[None]] = members[pick]
    return chosen


def exchange_rows(problem: Problem, chosen: Tensor, tick: Tick) -> Tensor:
    """Offers each chosen row in turn other rows of its class, and takes the one that most lowers the squared error.

    The error is that of three kernel ridge learners, which act like a network, an SVM and a nearest neighbour.
    Adding a row to a ridge fit changes it by a rank-one term, so all offers are judged at once, and exactly.
    """
    assert problem.targets is not None
    m, latents, device = len(chosen), problem.latents, chosen.device
    if not 1 < m <= MOST_POINTS:
        return chosen
    ntk, median = scaled_ntk(latents), median_distance(latents)
    learners = [
        (ntk, 0.05 * float(ntk.diagonal(latents).mean())),
        (Gaussian([median / 2]), 1.0),
        (Gaussian([median / 4]), 0.3),
    ]
    judges, members, chosen = latents[:JUDGES], problem.members(), chosen.clone()
    truth = as_values(problem.targets[:JUDGES], len(problem.counts))
    prior = truth.mean(0)
    crosses = [kernel(judges, latents[chosen]) for kernel, _ in learners]
    classes = problem.targets[chosen].tolist() if problem.classified else [0] * m
    steps = min(EXCHANGES[problem.options.effort] * 200 // (100 + m), 10 * m)
    slots = torch.randperm(m, generator=problem.generator, device=device).tolist()
    for step in range(steps):
        tick(step / steps)
        slot = slots[step % m]
        pool = members[classes[slot]]
        drawn = pool[torch.randint(len(pool), (OFFERS,), generator=problem.generator, device=device)]
        offers, keep = torch.cat([chosen[slot : slot + 1], drawn]), torch.arange(m, device=device) != slot
        everyone = torch.cat([chosen, offers])
        values = as_values(problem.targets[everyone], len(problem.counts)) - prior
        changes, columns = judges.new_zeros(len(offers)), []
        for (kernel, penalty), cross in zip(learners, crosses, strict=True):
            gram = kernel(latents[chosen], latents[everyone]) * keep[:, None]  # without the row that may go
            solved = ridge(gram[:, :m] * keep, torch.cat([values[:m] * keep[:, None], gram[:, m:]], 1), penalty)
            fit, spanned = solved.tensor_split([values.shape[1]], dim=1)
            columns.append(kernel(judges, latents[offers]))
            news, errors = torch.addmm(columns[-1], cross, spanned, alpha=-1), truth - prior - cross @ fit
            variances = kernel.diagonal(latents[offers]) + penalty - (gram[:, m:] * spanned).sum(0)
            gains = (values[m:] - gram[:, m:].T @ fit) / variances[:, None]
            changes += news.square().sum(0) * gains.square().sum(1) - 2 * ((news.T @ errors) * gains).sum(1)
        in_use = ((offers[:, None] == chosen) & keep).any(1)
        best = changes.masked_fill_(in_use, torch.inf).argmin(0, keepdim=True)
        chosen[slot : slot + 1] = offers[best]
        for cross, column in zip(crosses, columns, strict=True):
            cross[:, slot : slot + 1] = column[:, best]
    return chosen
