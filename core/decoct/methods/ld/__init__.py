"""Latent distillation: the inducing points of a Gaussian process, which train other learners."""

from dataclasses import replace

from decoct.learners.gaussian_process import LEAST_NOISE, Predictor
from decoct.methods.contract import Distilled, Problem
from decoct.methods.ld.exchange import exchange_rows
from decoct.methods.ld.posterior import SparsePosterior
from decoct.methods.ld.starts import starting_points
from decoct.methods.ld.transfer import transfer
from decoct.methods.moving import MovingPoints
from decoct.methods.nearest_rows import nearest_rows
from decoct.methods.spaces import space_of
from decoct.progress import Tick, part


def ld(problem: Problem, tick: Tick) -> Distilled:
    """Starts the points, optimises them on the chosen objective, and finds the posterior that they give."""
    task, real, on_elbo = problem.task, problem.options.output == "rows", problem.options.objective == "elbo"
    start, targets = starting_points(problem, part(tick, 0, 0.1))
    chosen, losses, fitting = None, {}, part(tick, 0.1, 0.9)
    if real and not on_elbo:
        chosen = exchange_rows(problem, nearest_rows(problem, start, targets), fitting)
    else:
        space = space_of(problem)
        moving = MovingPoints(space, space.from_latents(start), targets)
        if on_elbo:
            from decoct.methods.ld.elbo import maximise_elbo  # gpytorch is slow to load
        losses["points"] = (maximise_elbo if on_elbo else transfer)(space, moving, fitting)
        points = space.encoded(moving.at(1.0), moving.targets)
        chosen = nearest_rows(problem, points.latents, points.targets) if real else None
    if chosen is not None:
        points = problem[chosen]

    posterior = SparsePosterior(problem.latents, problem.targets, task, points.latents, part(tick, 0.9, 0.95))
    form, (means, elbo) = task.mean_form if on_elbo else task.best_form, posterior.gaussian()
    if form == "logits":
        means = posterior.softmax(part(tick, 0.95, 1))
    elif on_elbo and form == "responses" and not real:  # the ELBO has no labels of its own to learn
        points = replace(points, targets=means)
    predictor = Predictor(posterior.kernel.bias, LEAST_NOISE)  # the soft labels are already its means
    return Distilled(points, chosen, problem.codec, losses, predictor, means, form, diagnostics={"elbo": elbo})
