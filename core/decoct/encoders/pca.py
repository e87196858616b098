"""The linear encoder: an orthonormal projection on the principal axes, under one common scale."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from decoct.encoders.interface import Codec, Training
from decoct.encoders.layers import Affine, run
from decoct.numerics.distances import head
from decoct.numerics.sketching import sketched
from decoct.progress import Tick

# Rows that fix the axes. On Fashion-MNIST, all 60,000 keep under 0.5% more of the variance than 8,192 do.
AXES_ROWS = {"low": 4_096, "normal": 8_192, "high": 65_536}
WIDEST_EXACT = 1_536  # above this, the covariance matrix costs more than power iterations
ROW_LENGTH = 4.5  # shorter rows help an MLP, and longer ones logistic regression
WHITENING = 0.4  # the power of each axis's deviation that it is divided by; fine detail tells classes apart
POWER_STEPS = 3
SPARE_AXES = 16  # power iterations converge slowest on their last axes, which are dropped


@dataclass(frozen=True)
class Axes:
    """Principal axes, the largest first."""

    mean: Tensor  # (d,)
    directions: Tensor  # (d, k), orthonormal
    variances: Tensor  # (k,)

    @classmethod
    def of(cls, mean: Tensor, covariance: Tensor, k: int, basis: Tensor | None) -> Self:
        """The first k, from the rows' covariance: in an orthonormal `basis` (d, b), or else in their own columns."""
        variances, directions = torch.linalg.eigh(covariance)
        variances, directions = variances.flip(0)[:k].clamp(min=0), directions.flip(1)[:, :k]
        if basis is not None:
            directions = basis @ directions
        # An axis has no sign of its own. Fixing one keeps rounding from mirroring the latent space.
        signs = directions.gather(0, directions.abs().argmax(0, keepdim=True)).sign()
        return cls(mean, directions * signs, variances)

    def codec(self, p: int) -> Codec:
        """The codec that keeps the first p axes."""
        directions, variance = self.directions[:, :p], self.variances[:p].mean()
        scale = torch.where(variance > 1e-24, variance.sqrt(), 1.0)
        encoder = Affine.of(directions / scale, -(self.mean @ directions) / scale)
        return Codec(encoder, Affine.of(directions.T * scale, self.mean))


def principal_axes(training: Training, k: int) -> Axes:
    """The first k principal axes of the training rows."""
    rows = training.rows[: max(AXES_ROWS[training.effort], 4 * k)]
    mean = rows.mean(0)
    if rows.shape[1] <= max(WIDEST_EXACT, 2 * k):
        return Axes.of(mean, _covariance(rows - mean), k, None)
    sketch = sketched(rows) - sketched(mean[None])
    basis = _leading_subspace(sketch, k + SPARE_AXES, training.generator, training.tick)
    if sketch.shape == rows.shape:
        return Axes.of(mean, _covariance(sketch @ basis), k, basis)
    # The same blends of the whole rows. A centred copy of those would be the job's largest array.
    blends = sketch @ basis
    basis = torch.linalg.qr(torch.addr(rows.T @ blends, mean, blends.sum(0), alpha=-1)).Q
    return Axes.of(mean, _covariance(rows @ basis - mean @ basis), k, basis)


def _covariance(centred: Tensor) -> Tensor:
    return centred.T @ centred / len(centred)


def _leading_subspace(centred: Tensor, k: int, generator: torch.Generator, tick: Tick) -> Tensor:
    """An orthonormal basis (d, k) that nearly spans the first k axes, by randomised power iteration."""
    sketch = torch.randn(len(centred), k, generator=generator, device=centred.device)
    basis = torch.linalg.qr(centred.T @ sketch).Q
    for step in range(1, POWER_STEPS):
        tick(step / POWER_STEPS)
        basis = torch.linalg.qr(centred.T @ (centred @ basis)).Q
    return basis


def balanced(codec: Codec, rows: Tensor) -> Codec:
    """A linear codec, turned so that every latent column has about the same variance, and with short rows.

    Adam takes equal steps in every column, and so magnifies the last principal axes, which are mostly noise. A
    network's random start also fades more on short rows. Together the two are worth about seven points of accuracy to
    an MLP on 100 Fashion-MNIST points. The axes are also partly whitened first, which gains every learner a little.
    """
    encoder, rows = codec.encoder, head(rows)
    if codec.balanced or not isinstance(encoder, Affine):
        return codec
    p = len(encoder.bias)
    steps = torch.arange(p, device=encoder.weight.device, dtype=torch.float64) + 0.5
    turn = ((math.pi / p * steps[:, None] * steps).cos() * (2 / p) ** 0.5).float()  # the DCT-IV: its own inverse
    variances = run(encoder, rows).var(0, correction=0)
    gains = variances.clamp(min=0.01) ** (-WHITENING / 2)
    gains = gains * min(1.0, ROW_LENGTH / p**0.5) * (gains**2 * variances).mean().clamp(min=1e-6).rsqrt()
    encoder = Affine.of(encoder.weight * gains @ turn, encoder.bias * gains @ turn)
    # The decoder is made anew, since a reused one may have been corrected to suit BDC's points.
    back, mean = torch.linalg.pinv(encoder.weight), rows.mean(0, keepdim=True)
    decoder = Affine.of(back, (mean - encoder(mean) @ back)[0])
    return replace(codec, encoder=encoder, decoder=decoder, balanced=True)
