"""Latent distillation: the inducing points of a Gaussian process, which train other learners."""

import torch
from torch import Tensor

from decoct.encoders.layers import spread
from decoct.methods.exchange import exchange_rows, nearest_rows
from decoct.methods.movable import movable
from decoct.methods.posterior import SparsePosterior
from decoct.methods.problem import Points, Problem
from decoct.methods.starts import STARTS
from decoct.methods.transfer import transfer
from decoct.progress import Tick, part, silent


def ld(problem: Problem, tick: Tick) -> Points:
    """Starts the points, and optimises them on the chosen objective."""
    options = problem.options
    start, targets = _start(problem, part(tick, 0, 0.1))
    tick = part(tick, 0.1, 1)
    if options.output == "rows" and options.objective == "transfer":
        return Points.real(problem, exchange_rows(problem, nearest_rows(problem, start, targets), tick))

    points = movable(problem, start)
    if options.objective == "elbo":
        from decoct.methods.elbo import maximise_elbo  # gpytorch is slow to load

        curve = maximise_elbo(problem, points, tick)
    else:
        curve = transfer(problem, points, targets, tick)
    latents, rows = points.final()
    if options.objective == "elbo" and not problem.classified:
        targets = SparsePosterior(problem, latents, silent).gaussian()[0]
    if options.output == "rows":
        return Points.real(problem, nearest_rows(problem, latents, targets), losses={"points": curve})
    return Points(latents, targets, rows, losses={"points": curve})


def _start(problem: Problem, tick: Tick) -> tuple[Tensor, Tensor]:
    """The first points (m, p) and their targets."""
    assert problem.targets is not None
    start, latents = STARTS[problem.options.init], problem.latents
    if not problem.classified:
        # The responses are clustered with the rows, and count as much as all of a row's columns.
        weight = spread(latents[:4096]) * (latents.shape[1] / problem.targets.shape[1]) ** 0.5
        joint = start(torch.cat([latents, weight * problem.targets], 1), problem.m, problem.generator, tick)
        points, responses = joint.tensor_split([latents.shape[1]], dim=1)
        return points.contiguous(), responses / weight
    classes = len(problem.counts)
    points = torch.cat(
        [
            start(latents[members], count, problem.generator, part(tick, position / classes, (position + 1) / classes))
            for position, (members, count) in enumerate(zip(problem.members(), problem.counts, strict=True))
        ]
    )
    return points, torch.repeat_interleave(problem.targets.new_tensor(problem.counts))
