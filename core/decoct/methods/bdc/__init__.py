"""Bilateral distribution compression, stage 2: m points with the distribution of the encoded rows."""

from dataclasses import replace

from decoct.encoders.layers import run
from decoct.learners.gaussian_process import Predictor
from decoct.methods.bdc.decoder_fit import fit_decoder
from decoct.methods.bdc.points import matching_points
from decoct.methods.bdc.rows import matching_rows
from decoct.methods.contract import Distilled, Problem
from decoct.methods.kernels import choose_kernel
from decoct.methods.nearest_rows import without_repeats
from decoct.methods.spaces import moves_as_rows
from decoct.numerics.distances import head
from decoct.progress import Tick, part


def bdc(problem: Problem, tick: Tick) -> Distilled:
    """Minimises the MMD to the data, jointly with the labels where there are any."""
    task, codec, maker = problem.task, problem.codec, problem.maker
    points, chosen, losses, cells = without_repeats(
        problem, matching_rows(problem, maker, tick) if maker else matching_points(problem, part(tick, 0, 0.8))
    )
    if maker is None and chosen is None and problem.domain is not None and not moves_as_rows(problem):
        codec = fit_decoder(problem, problem.domain, points.latents, part(tick, 0.8, 1))
        points = replace(points, rows=run(codec.decoder, points.latents))
    values, truth = task.values(points.targets), task.values(head(problem.targets))
    predictor = Predictor.tuned(points.latents, values, problem.latents, truth) if task.outputs else None
    kernel = choose_kernel(problem, problem.latents)
    return Distilled(points, chosen, codec, losses, predictor, kernel=kernel, cells=cells)
