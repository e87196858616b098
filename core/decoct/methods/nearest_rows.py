"""Real rows in place of points."""

import torch
from torch import Tensor

from decoct.methods.contract import Problem
from decoct.numerics.blocks import block_rows
from decoct.numerics.distances import squared_distances
from decoct.numerics.kernels.joint import with_labels


def nearest_rows(problem: Problem, latents: Tensor, targets: Tensor) -> Tensor:
    """For each point, the nearest row of its own stratum that no earlier point took: (m,) row numbers."""
    task, chosen = problem.task, latents.new_zeros(len(latents), dtype=torch.int64)
    points, strata = with_labels(latents, task.responses(targets)), task.strata(targets)
    for stratum, members in enumerate(problem.members):
        rows = with_labels(problem.latents[members], task.responses(problem.targets[members]))
        taken = torch.zeros_like(members, dtype=torch.bool)
        for slots in (strata == stratum).nonzero().split(block_rows(len(members))):
            for slot, distances in zip(slots, squared_distances(points[slots[:, 0]], rows), strict=True):
                pick = distances.masked_fill_(taken, torch.inf).argmin(0, keepdim=True)
                taken.index_fill_(0, pick, True)
                chosen[slot] = members[pick]
    return chosen
