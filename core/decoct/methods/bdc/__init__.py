"""Bilateral distribution compression, stage 2: m points with the distribution of the encoded rows."""

from dataclasses import replace

import torch
from torch import Tensor

from decoct.encoders.layers import run
from decoct.learners.gaussian_process import Predictor
from decoct.methods.bdc.decoder_fit import fit_decoder
from decoct.methods.bdc.herding import herd
from decoct.methods.bdc.parts import parts
from decoct.methods.bdc.refine import refine
from decoct.methods.bdc.sketch import Sketch
from decoct.methods.contract import Distilled, Problem
from decoct.methods.spaces import space_of
from decoct.numerics.distances import head, spread
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.joint import Joint, with_labels
from decoct.numerics.kernels.named import automatic_widths, named_kernel
from decoct.progress import Tick, part

LANDMARKS_PER_POINT = 6
FEWEST_LANDMARKS = 1_024
CANDIDATES = 4_096  # the rows that output="rows" picks from
HERDING_PASSES = 32  # for real rows; other picks are only a start, and get one
COARSE_WIDTH = 256  # from here on the products outweigh the rest of a kernel, and their rounding averages out


def bdc(problem: Problem, tick: Tick) -> Distilled:
    """Minimises the MMD to the data, jointly with the labels where there are any."""
    task, codec, losses = problem.task, problem.codec, {}
    # Real rows are their own decoding, so they are matched to the data itself and not to its latents.
    space = None if problem.options.output == "rows" else space_of(problem)
    data = problem.rows if space is None else space.data
    kernel, width = choose_kernel(problem, data, coarse=space is None and data.shape[1] >= COARSE_WIDTH), data.shape[1]
    if on_labels := task.label_kernel(problem.targets):
        kernel = Joint(kernel, on_labels, width)
    labelled = with_labels(data, problem.targets)

    found, done = [], 0
    for piece in parts(problem.latents, problem.members, problem.counts):
        step, done = part(tick, 0.8 * done / problem.m, 0.8 * (done + piece.m) / problem.m), done + piece.m
        size = max(problem.scaled(LANDMARKS_PER_POINT * piece.m, 0.5), FEWEST_LANDMARKS)
        size, passes = (size, 1) if space else (problem.scaled(CANDIDATES, 0.5), problem.scaled(HERDING_PASSES))
        rows = labelled[piece.rows]
        sketch = Sketch(kernel, rows, piece.weights, size, part(step, 0, 0.3))
        picks = herd(sketch, piece.cells, piece.m, passes, problem.generator, part(step, 0.3, 0.4))
        if space is None:
            found.append(piece.rows[picks])
        else:
            moved, losses["points"] = refine(space, sketch, rows, rows[picks], part(step, 0.4, 1))
            found.append(moved)

    chosen = torch.cat(found) if space is None else None
    points = problem[torch.cat(found)] if space is None else space.encoded(*torch.cat(found).tensor_split([width], 1))
    if data is problem.latents and problem.domain is not None:
        codec = fit_decoder(problem, problem.domain, points.latents, part(tick, 0.8, 1))
        points = replace(points, rows=run(codec.decoder, points.latents))
    values, truth = task.values(points.targets), task.values(head(problem.targets))
    predictor = Predictor.tuned(points.latents, values, problem.latents, truth) if task.outputs else None
    return Distilled(points, chosen, codec, losses, predictor, kernel=choose_kernel(problem, problem.latents))


def choose_kernel(problem: Problem, data: Tensor, *, coarse: bool = False) -> Kernel:
    """The kernel that the options ask for, on the latents or on the prepared rows."""
    if problem.kernel is not None:
        return problem.kernel
    given = problem.options.bandwidth
    if given == "auto":
        return named_kernel(problem.options.kernel, *automatic_widths(data, problem.m), coarse)
    # Given widths are in latent units.
    lengths = [float(spread(head(each))) * each.shape[1] ** 0.5 for each in (data, problem.latents)]
    widths = [each * lengths[0] / lengths[1] for each in (given if isinstance(given, list) else [given])]
    return named_kernel(problem.options.kernel, widths, None, coarse)
