"""Real rows for LD, by exchanges that make kernel learners predict better."""

import torch
from torch import Tensor

from decoct.learners.gaussian_process import MANY_POINTS, USUAL_NOISE
from decoct.methods.contract import Problem
from decoct.numerics.distances import head, median_distance
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.ntk import scaled_ntk
from decoct.numerics.kernels.radial import Gaussian
from decoct.numerics.solve import ridge
from decoct.progress import Tick

EXCHANGES = 600  # for 100 points; each costs more in a larger set
OFFERS = 96  # rows offered in each exchange


def ridge_learners(latents: Tensor) -> list[tuple[Kernel, float]]:
    """Kernels with their penalties, which act like a network and an SVM."""
    network = scaled_ntk(latents), USUAL_NOISE * float(head(latents).square().sum(1).mean()) or USUAL_NOISE
    return [network, (Gaussian([median_distance(latents) / 2]), 1.0)]


def exchange_rows(problem: Problem, chosen: Tensor, tick: Tick) -> Tensor:
    """Offers each chosen row in turn other rows of its class, and takes the one that most lowers the squared error.

    The error is that of the `ridge_learners`. Adding a row to a ridge fit changes it by a rank-one term, so all offers
    are judged at once, and exactly.
    """
    m, latents, device = len(chosen), problem.latents, chosen.device
    if not 1 < m <= MANY_POINTS:  # in a larger set no affordable number of exchanges shows
        return chosen
    task, learners, judges, chosen = problem.task, ridge_learners(latents), head(latents), chosen.clone()
    truth = task.values(head(problem.targets))
    prior = truth.mean(0)
    crosses = [kernel(judges, latents[chosen]) for kernel, _ in learners]
    strata = task.strata(problem.targets[chosen]).tolist()
    steps = min(problem.scaled(EXCHANGES * 200 / (100 + m)), 10 * m)
    slots = torch.randperm(m, generator=problem.generator, device=device).tolist()
    for step in range(steps):
        tick(step / steps)
        slot = slots[step % m]
        pool = problem.members[strata[slot]]
        drawn = pool[torch.randint(len(pool), (OFFERS,), generator=problem.generator, device=device)]
        offers, keep = torch.cat([chosen[slot : slot + 1], drawn]), torch.arange(m, device=device) != slot
        everyone = torch.cat([chosen, offers])
        values = task.values(problem.targets[everyone]) - prior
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
