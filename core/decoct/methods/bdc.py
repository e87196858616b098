"""Bilateral distribution compression, stage 2: m points with the distribution of the encoded rows."""

import torch
from torch import Tensor

from decoct.descent import lbfgs
from decoct.encoders.layers import run, spread
from decoct.kernels.base import Kernel
from decoct.kernels.choice import automatic_widths, named_kernel
from decoct.kernels.joint import Joint, label_kernel, with_labels
from decoct.methods.herding import herd
from decoct.methods.parts import MOST_POINTS, parts
from decoct.methods.problem import Points, Problem
from decoct.methods.refine import refine
from decoct.methods.sketch import Sketch
from decoct.progress import Tick, part

LANDMARKS_PER_POINT = {"low": 3, "normal": 6, "high": 10}
FEWEST_LANDMARKS = 1_024
STEPS = {"low": 64, "normal": 256, "high": 1_024}
TOLERANCE = {"low": 0.2, "normal": 0.08, "high": 0.01}  # the gain in squared MMD that is worth 16 more steps
CANDIDATES = {"low": 2_048, "normal": 4_096, "high": 8_192}  # the rows that output="rows" picks from
ROW_PASSES = {"low": 8, "normal": 32, "high": 256}
TABLE_PASSES = 4  # its rows are only a start
COARSE_WIDTH = 256  # from here on the products outweigh the rest of a kernel, and their rounding averages out


def bdc(problem: Problem, tick: Tick) -> Points:
    """Minimises the MMD to the data, jointly with the labels where there are any."""
    options, real = problem.options, problem.options.output == "rows"
    # Real or valid rows are their own decoding, so they are matched to the data itself and not to its latents.
    as_rows = real or problem.snap is not None
    space = problem.rows if as_rows else problem.latents
    width = space.shape[1]
    kernel = choose_kernel(problem, space, coarse=real and width >= COARSE_WIDTH)
    if problem.targets is not None:
        kernel = Joint(kernel, label_kernel(problem.targets), width)
    labelled = with_labels(space, problem.targets)

    found, curves, done = [], [], 0
    for piece in parts(problem.latents, problem.members(), problem.counts):
        step, done = part(tick, done / problem.m, (done + piece.m) / problem.m), done + piece.m
        rows = labelled[piece.rows]
        size = max(LANDMARKS_PER_POINT[options.effort] * piece.m, FEWEST_LANDMARKS)
        size = CANDIDATES[options.effort] if real else size
        sketch = Sketch(kernel, rows, piece.weights, size, part(step, 0, 0.3))
        passes = ROW_PASSES[options.effort] if real else TABLE_PASSES if as_rows else 1
        picks = herd(
            sketch.gram, sketch.means, piece.cells[:size], piece.m, passes, problem.generator, part(step, 0.3, 0.4)
        )
        if real:
            found.append(piece.rows[picks])
        else:
            points, curve = _move(problem, sketch, rows, rows[picks], part(step, 0.4, 1))
            found.append(points)
            curves.append(curve)

    if real:
        return Points.real(problem, torch.cat(found))
    points, labels = torch.cat(found).tensor_split([width], dim=1)
    targets = None if problem.targets is None else labels[:, 0].long() if problem.classified else labels
    losses = {"points": curves[0]}
    if as_rows:
        return Points(run(problem.codec.encoder, points), targets, rows=points, losses=losses)
    return Points(points, targets, losses=losses)


def choose_kernel(problem: Problem, space: Tensor, *, coarse: bool = False) -> Kernel:
    """The kernel that the options ask for, on the latents or on the prepared rows."""
    if problem.kernel is not None:
        return problem.kernel
    given = problem.options.bandwidth
    if given == "auto":
        return named_kernel(problem.options.kernel, *automatic_widths(space, problem.m), coarse)
    # Given widths are in latent units.
    lengths = [float(spread(each[:4096])) * each.shape[1] ** 0.5 for each in (space, problem.latents)]
    widths = [each * lengths[0] / lengths[1] for each in (given if isinstance(given, list) else [given])]
    return named_kernel(problem.options.kernel, widths, None, coarse)


def _move(problem: Problem, sketch: Sketch, rows: Tensor, start: Tensor, tick: Tick) -> tuple[Tensor, list[float]]:
    """Improves on the labelled rows `start`, within the range of `rows`."""
    effort = problem.options.effort
    # The parts' errors average out, so each of many parts needs fewer steps.
    steps = round(STEPS[effort] * min(1.0, MOST_POINTS / problem.m) ** 0.5)
    if problem.snap is not None:
        return refine(problem, sketch, rows, start, steps, tick)
    share = 1.0 if problem.targets is None else 0.5
    bounds = rows.amin(0), rows.amax(0)
    points, curve = lbfgs(sketch.squared_mmd, start, *bounds, steps, TOLERANCE[effort], part(tick, 0, share))
    if problem.targets is not None:
        points, _ = refine(problem, sketch, rows, points, steps // 3, part(tick, share, 1))
    return points, curve
