"""Real rows in place of points."""

import numpy as np
import torch
from torch import Tensor

from decoct.methods.contract import Fitted, Problem
from decoct.numerics.blocks import block_rows
from decoct.numerics.distances import squared_distances
from decoct.numerics.kernels.joint import with_labels
from decoct.numerics.resampling import first_copies


def nearest_rows(problem: Problem, latents: Tensor, targets: Tensor) -> Tensor:
    """For each point, the nearest row of its own stratum that no earlier point took: (m,) row numbers."""
    task, chosen = problem.task, latents.new_zeros(len(latents), dtype=torch.int64)
    points, strata = with_labels(latents, task.responses(targets)), task.strata(targets)
    for stratum, members in enumerate(problem.members):
        if problem.originals is not None:  # copies come after all other rows, and are taken only if those run out
            are_copies = torch.from_numpy(problem.originals).to(members.device)[members] != members
            enough = max(int((~are_copies).sum()), int((strata == stratum).sum()))
            members = members[are_copies.int().argsort(stable=True)[:enough]]
        rows = with_labels(problem.latents[members], task.responses(problem.targets[members]))
        taken = torch.zeros_like(members, dtype=torch.bool)
        for slots in (strata == stratum).nonzero().split(block_rows(len(members))):
            for slot, distances in zip(slots, squared_distances(points[slots[:, 0]], rows), strict=True):
                pick = distances.masked_fill_(taken, torch.inf).argmin(0, keepdim=True)
                taken.index_fill_(0, pick, True)
                chosen[slot] = members[pick]
    return chosen


def without_repeats(problem: Problem, fitted: Fitted) -> Fitted:
    """Where two copies of a weighted row were chosen, the nearest row that is still free stands in for the second."""
    if fitted.chosen is None or problem.originals is None:
        return fitted
    repeats = first_copies(problem.originals[fitted.chosen.cpu().numpy()]) != np.arange(problem.m)
    order, chosen = torch.from_numpy(np.argsort(repeats, kind="stable")).to(fitted.chosen.device), fitted.chosen.clone()
    chosen[order] = nearest_rows(problem, problem.latents[chosen[order]], problem.targets[chosen[order]])
    return Fitted(problem[chosen], chosen, fitted.losses)
