"""Latent distillation: the inducing points of a Gaussian process, which train other learners."""

from decoct.methods.contract import Distilled, Problem
from decoct.methods.ld.posterior import SparsePosterior
from decoct.methods.ld.revising import needs_revising, revised_rows
from decoct.methods.ld.serving import serve_learners
from decoct.methods.ld.smooth import smooth_points
from decoct.methods.nearest_rows import without_repeats
from decoct.progress import Tick, part


def ld(problem: Problem, tick: Tick) -> Distilled:
    """Fits the points, with real learners in the loop where gradients cannot serve, and finds their posterior."""
    task, on_elbo = problem.task, problem.options.objective == "elbo"
    has_gradients = problem.learner is None or problem.learner.stand_ins or problem.options.draws_images
    smooth_suffices = problem.maker is None and (on_elbo or has_gradients)
    fit = revised_rows if needs_revising(problem) else smooth_points if smooth_suffices else serve_learners
    points, chosen, losses, cells = without_repeats(problem, fit(problem, part(tick, 0, 0.9)))

    posterior = SparsePosterior(problem.latents, problem.targets, task, points.latents, part(tick, 0.9, 0.95))
    form, (means, elbo) = task.mean_form if on_elbo else task.best_form, posterior.gaussian()
    if form == "logits":
        means = posterior.softmax(part(tick, 0.95, 1))
    return Distilled(
        points, chosen, problem.codec, losses, posterior.predictor, means, form, diagnostics={"elbo": elbo}, cells=cells
    )
