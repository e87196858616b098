"""Points that are fitted by gradients: to smooth stand-ins for the learners, or to the ELBO."""

from dataclasses import replace

from decoct.methods.contract import Fitted, Problem
from decoct.methods.ld.drawing import draw_images
from decoct.methods.ld.exchange import exchange_rows
from decoct.methods.ld.posterior import SparsePosterior
from decoct.methods.ld.starts import starting_points
from decoct.methods.ld.transfer import transfer
from decoct.methods.moving import Mend, MovingPoints
from decoct.methods.nearest_rows import nearest_rows
from decoct.methods.spaces import space_of
from decoct.progress import Tick, part, silent


def smooth_points(problem: Problem, tick: Tick, mend: Mend | None = None) -> Fitted:
    real, on_elbo = problem.options.output == "rows", problem.options.objective == "elbo"
    (start, targets), fitting = starting_points(problem, part(tick, 0, 0.1)), part(tick, 0.1, 1)
    if real and not on_elbo:
        chosen = exchange_rows(problem, nearest_rows(problem, start, targets), fitting)
        return Fitted(problem[chosen], chosen, {})
    if problem.options.draws_images and not on_elbo:
        return draw_images(problem, start, targets, fitting)
    space = space_of(problem)
    moving = MovingPoints(space, space.from_latents(start), targets, mend)
    if on_elbo:
        from decoct.methods.ld.elbo import maximise_elbo  # gpytorch is slow to load
    losses = {"points": (maximise_elbo if on_elbo else transfer)(space, moving, fitting)}
    points = space.encoded(moving.at(1.0), moving.targets)
    if not real:
        if on_elbo and problem.task.mean_form == "responses":  # the ELBO has no labels of its own to learn
            posterior = SparsePosterior(problem.latents, problem.targets, problem.task, points.latents, silent)
            points = replace(points, targets=posterior.gaussian()[0])
        return Fitted(points, None, losses)
    chosen = nearest_rows(problem, points.latents, points.targets)
    return Fitted(problem[chosen], chosen, losses)
