"""Points that match the data under the kernel alone: moved freely, or herded among the real rows."""

import torch

from decoct.methods.bdc.refine import refine
from decoct.methods.bdc.sketch import Sketch, thinned
from decoct.methods.contract import Fitted, Problem
from decoct.methods.herding import herd
from decoct.methods.kernels import joint_kernel
from decoct.methods.parts import parts
from decoct.methods.spaces import space_of
from decoct.numerics.kernels.joint import with_labels
from decoct.progress import Tick, part

LANDMARKS_PER_POINT = 6
FEWEST_LANDMARKS = 1_024
CANDIDATES = 4_096  # the rows that output="rows" picks from
ROWS_PER_CANDIDATE = 3
HERDING_PASSES = 32  # for real rows; other picks are only a start, and get one
COARSE_WIDTH = 256  # from here on the products outweigh the rest of a kernel, and their rounding averages out


def matching_points(problem: Problem, tick: Tick) -> Fitted:
    losses = {}
    # Real rows are their own decoding, so they are matched to the data itself and not to its latents.
    space = None if problem.options.output == "rows" else space_of(problem)
    data = problem.rows if space is None else space.data
    kernel, width = joint_kernel(problem, data, coarse=space is None and data.shape[1] >= COARSE_WIDTH), data.shape[1]
    labelled = with_labels(data, problem.targets)

    found, done = [], 0
    for piece in parts(problem.latents, problem.members, problem.counts):
        step, done = part(tick, done / problem.m, (done + piece.m) / problem.m), done + piece.m
        size = max(problem.scaled(LANDMARKS_PER_POINT * piece.m, 0.5), FEWEST_LANDMARKS)
        size, passes = (size, 1) if space else (problem.scaled(CANDIDATES, 0.5), problem.scaled(HERDING_PASSES))
        rows, weights = labelled[piece.rows], piece.weights
        if space is None:  # real rows cannot come as near to the data as a sample of it does
            rows, weights = thinned(kernel, rows, piece, ROWS_PER_CANDIDATE * size, part(step, 0, 0.1))
        sketch = Sketch(kernel, rows, weights, size, part(step, 0.1, 0.3))
        picks = herd(sketch.gram, sketch.means, piece.cells, piece.m, passes, problem.generator, part(step, 0.3, 0.4))
        if space is None:
            found.append(piece.rows[picks])
        else:
            moved, losses["points"] = refine(space, sketch, rows, rows[picks], part(step, 0.4, 1))
            found.append(moved)

    chosen = torch.cat(found) if space is None else None
    points = problem[torch.cat(found)] if space is None else space.encoded(*torch.cat(found).tensor_split([width], 1))
    return Fitted(points, chosen, losses)
