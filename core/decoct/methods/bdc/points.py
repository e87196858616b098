"""Points that match the data under the kernel alone: moved freely, or herded among the real rows."""

from collections.abc import Iterator

import torch

from decoct.methods.bdc.refine import refine
from decoct.methods.bdc.sketch import Sketch, thinned
from decoct.methods.contract import Fitted, Problem
from decoct.methods.herding import herd
from decoct.methods.kernels import joint_kernel
from decoct.methods.parts import Part, parts
from decoct.methods.spaces import space_of
from decoct.numerics.kernels.joint import with_labels
from decoct.progress import Tick, part

LANDMARKS_PER_POINT = 6
FEWEST_LANDMARKS = 1_024
CANDIDATES = 4_096  # the rows that output="rows" picks from. They stand for the data too, far closer than m rows can.
HERDING_PASSES = 16
TELLING_WIDTH = 64  # latents this wide calibrate a sample as well as the rows themselves


def matching_points(problem: Problem, tick: Tick) -> Fitted:
    if problem.options.output == "rows":
        return _real_rows(problem, tick)
    space, found, losses = space_of(problem), [], {}
    kernel, labelled = joint_kernel(problem, space.data), with_labels(space.data, problem.targets)
    for piece, step in _parts(problem, tick):
        size, rows = max(problem.scaled(LANDMARKS_PER_POINT * piece.m, 0.5), FEWEST_LANDMARKS), labelled[piece.rows]
        sketch = Sketch(kernel, rows, piece.weights, size, part(step, 0, 0.3))
        picks = herd(sketch.gram, sketch.means, piece.cells, piece.m, 1, problem.generator, part(step, 0.3, 0.4))
        moved, losses["points"] = refine(space, sketch, rows, rows[picks], part(step, 0.4, 1))
        found.append(moved)
    return Fitted(space.encoded(*torch.cat(found).tensor_split([space.data.shape[1]], 1)), None, losses)


def _real_rows(problem: Problem, tick: Tick) -> Fitted:
    """Real rows are their own decoding, so they are matched to the data itself and not to its latents."""
    kernel, found = joint_kernel(problem, problem.rows), []
    size, passes = problem.scaled(CANDIDATES, 0.5), problem.scaled(HERDING_PASSES)
    places = problem.latents if problem.latents.shape[1] >= TELLING_WIDTH else problem.rows
    on_places, places = joint_kernel(problem, places), with_labels(places, problem.targets)
    for piece, step in _parts(problem, tick):
        weights = thinned(on_places, places, piece, size, part(step, 0, 0.2))
        some = problem[piece.rows[: len(weights)]]
        sketch = Sketch(kernel, with_labels(some.rows, some.targets), weights, size, part(step, 0.2, 0.6))
        picks = herd(sketch.gram, sketch.means, piece.cells, piece.m, passes, problem.generator, part(step, 0.6, 1))
        found.append(piece.rows[picks])
    return Fitted(problem[torch.cat(found)], torch.cat(found), {})


def _parts(problem: Problem, tick: Tick) -> Iterator[tuple[Part, Tick]]:
    done = 0
    for piece in parts(problem.latents, problem.members, problem.counts):
        yield piece, part(tick, done / problem.m, (done := done + piece.m) / problem.m)
