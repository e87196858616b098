"""coreax's kernel herding and Compress++, compiled by JAX."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from coreax import Data
from coreax.kernels import SquaredExponentialKernel
from coreax.solvers import CompressPlusPlus, KernelHerding
from projection import decoded, median_distance, project, real

BLOCK_ROWS = 1024


class ProductKernel(SquaredExponentialKernel):
    """coreax's Gaussian kernel, with its matrix as one product, which is faster than its own pair-by-pair form."""

    def compute(self, x, y):
        x, y = jnp.atleast_2d(x) / self.length_scale, jnp.atleast_2d(y) / self.length_scale
        return self.output_scale * jnp.exp(x @ y.T - (x**2).sum(1, keepdims=True) / 2 - (y**2).sum(1) / 2)


@eqx.filter_jit
def _chosen(solver, rows, refinements=0):
    coreset, state = solver.reduce(Data(rows))
    for _ in range(refinements):
        coreset, state = solver.refine(coreset, state)
    return coreset.points.data


def herding(x, m, p=None, rows=None, refinements=0):
    """Its time grows with the square of the rows, so it may be given only the first `rows` of them."""
    pca, latents = project(x, p) if p else (None, x)
    solver = KernelHerding(m, ProductKernel(median_distance(latents)), block_size=BLOCK_ROWS)
    points = np.asarray(_chosen(solver, jnp.asarray(latents[:rows]), refinements))
    return decoded(pca, points) if p else real(points)


def compress(x, m, p, g):
    pca, latents = project(x, p)
    width, delta = median_distance(latents), 1 / math.log(math.log(len(x)))
    kernel, root = ProductKernel(width), ProductKernel(width / 2**0.5)
    solver = CompressPlusPlus(m, g=g, kernel=kernel, random_key=jax.random.key(0), delta=delta, sqrt_kernel=root)
    return decoded(pca, _chosen(solver, jnp.asarray(latents)))
