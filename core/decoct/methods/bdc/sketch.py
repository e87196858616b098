"""The landmark sketch: a few thousand weighted rows with the kernel mean of all of them."""

from functools import cached_property

from torch import Tensor

from decoct.methods.parts import Part
from decoct.numerics.blocks import block_rows
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.kernels.mmd import mmd_loss
from decoct.numerics.kernels.sums import kernel_matrix, kernel_sums, uniform
from decoct.numerics.solve import solve
from decoct.progress import Tick

SKETCH_RIDGE = 1e-4  # keeps the weights small enough to be summed in float32
ANCHORS = 256


def thinned(kernel: Kernel, places: Tensor, piece: Part, size: int, tick: Tick) -> Tensor:
    """Weights for the first `size` of a part's rows, which give them the kernel mean of all its rows at a few anchors.

    That removes most of a sample's error, for a pass over the rows' `places` (n, k) at the anchors alone.
    """
    if len(piece.rows) <= 2 * size:
        return piece.weights
    some, cells = places[piece.rows[:size]], piece.cells[:size]
    shares = piece.weights[:size] * piece.cells.bincount()[cells] / cells.bincount()[cells]
    anchors, features = some[:ANCHORS], kernel(some[:ANCHORS], some).double()
    blocks = zip(*(each.split(block_rows(places.shape[1])) for each in (piece.rows, piece.weights)), strict=True)
    gap = sum(kernel_sums(kernel, anchors, places[rows], weights, tick) for rows, weights in blocks)
    gap = gap - features @ shares.double()
    features -= features.mean(1, keepdim=True)
    return shares + (solve(features @ features.T, gap[:, None], SKETCH_RIDGE)[:, 0] @ features).float()


class Sketch:
    """Stands in for weighted rows in the MMD, so that a step of the optimiser costs the same for any number of them.

    The landmarks are the first `size` rows. Their weights make their kernel mean equal the data's at each landmark.
    """

    def __init__(self, kernel: Kernel, rows: Tensor, weights: Tensor, size: int, tick: Tick) -> None:
        self.kernel, self.landmarks = kernel, rows[:size]
        self.gram, self._exact_weights = kernel_matrix(kernel, self.landmarks), weights if len(rows) <= size else None
        beyond = kernel_sums(kernel, self.landmarks, rows[size:], weights[size:], tick)
        self.means = beyond + self.gram @ weights[:size]

    @cached_property
    def weights(self) -> Tensor:
        if self._exact_weights is not None:
            return self._exact_weights
        # Solving for the change from equal weights makes the ridge shrink towards a plain sample, not towards zero.
        equal = uniform(self.landmarks)
        gap = self.means - self.gram.mean(1, dtype=self.means.dtype)
        return equal + solve(self.gram, gap[:, None], SKETCH_RIDGE)[:, 0].float()

    @cached_property
    def _own(self) -> Tensor:
        return (self.gram @ self.weights).double() @ self.weights.double()

    def squared_mmd(self, points: Tensor) -> Tensor:
        return self._own + mmd_loss(self.kernel, points, self.landmarks, self.weights)
