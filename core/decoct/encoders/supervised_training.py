"""Trains a backbone and a linear head on the labels: Muon for the layers' matrices, Adam for the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from decoct.encoders.interface import Training
from decoct.encoders.supervised_layers import Backbone, Layer
from decoct.numerics.descent import curve
from decoct.numerics.devices import has_bfloat16
from decoct.numerics.replay import replay_with

# Muon's rate falls to zero from this over the root of the steps. A constant one kept long runs from fitting.
MUON_PACE, MOST_MUON_RATE = 3.2, 0.2
MUON_MOMENTUM = 0.6
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # the quintic of Jordan et al. (2024)
NEWTON_SCHULZ_STEPS = 3
BIAS_RATE, HEAD_RATE = 0.02, 0.01
HEAD_WIDTH = 256  # the width at which that rate was tuned; other heads are scaled to learn at the same pace
LABEL_SMOOTHING = 0.1
CALM_SHARE = 0.2  # the last steps see clean rows, like those that will be encoded


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    strength: float  # of the augmentation or dropout, from 0 to 1


def train(backbone: Backbone, training: Training, rank: int, schedule: Schedule) -> tuple[Tensor, list[float]]:
    """Trains `backbone` in place. Returns the head (width, rank) that gives the labels' scores, and the loss curve."""
    rows, task, outputs, generator = training.rows, training.task, training.task.outputs, training.generator
    smoothing = 0.0 if task.classes is None else LABEL_SMOOTHING
    dtype = torch.bfloat16 if has_bfloat16(rows.device) else torch.float32
    head, offset = rows.new_zeros(backbone.width, rank), rows.new_zeros(outputs)
    # Through a narrow head, the network learns to arrange the labels in the few columns that it has.
    readout = torch.randn(rank, outputs, generator=generator, device=rows.device) / rank**0.5
    tail = [each.requires_grad_() for each in ([head, offset, readout] if rank < outputs else [head, offset])]
    layers = [each for each in backbone.modules() if isinstance(each, Layer)]
    matrices, biases = [each.weight for each in layers], [each.norm.bias for each in layers]
    muon, rate = Muon(matrices, dtype), min(MUON_PACE / schedule.steps**0.5, MOST_MUON_RATE)
    groups: list[dict[str, Any]] = [{"params": biases}, {"params": tail}]
    adam = torch.optim.Adam(groups, betas=(0.8, 0.99), fused=True)
    head_scale, losses = (HEAD_WIDTH / backbone.width) ** 0.5, rows.new_zeros(schedule.steps)
    batches, muon_rate = _shuffled_batches(len(rows), schedule.batch, generator), rows.new_zeros(())
    batch = torch.zeros(schedule.batch, dtype=torch.int64, device=rows.device)

    def descend(strength: float) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Moves the matrices. Returns the loss, and the gradients that are left for Adam."""
        with torch.enable_grad():
            scores = head_scale * backbone.disturbed(rows[batch], strength, dtype, generator) @ head
            values = (1 - smoothing) * task.values(training.targets[batch]) + smoothing / outputs
            loss = task.loss((scores @ readout if rank < outputs else scores) + offset, values)
        slopes = torch.autograd.grad(loss, [*matrices, *biases, *tail])
        muon.step(slopes[: len(matrices)], muon_rate)
        return loss.detach(), slopes[len(matrices) :]

    disturbed, calm = (replay_with(generator)(partial(descend, each)) for each in (schedule.strength, 0.0))
    for step in range(schedule.steps):
        left = 1 - step / schedule.steps
        training.tick(1 - left)
        batch.copy_(next(batches))
        muon_rate.fill_(left * rate)
        losses[step], slopes = disturbed() if left > CALM_SHARE else calm()
        for tensor, slope in zip([*biases, *tail], slopes, strict=True):
            tensor.grad = slope.contiguous()
        adam.param_groups[0]["lr"], adam.param_groups[1]["lr"] = left * BIAS_RATE, left * HEAD_RATE
        adam.step()
        adam.zero_grad()

    backbone.eval().requires_grad_(False)
    if rank == outputs and task.classes is not None:
        head = head - head.mean(1, keepdim=True)  # what is added to every class's score says nothing
    return head.detach(), curve(losses)


def _shuffled_batches(rows: int, size: int, generator: torch.Generator) -> Iterator[Tensor]:
    """Row numbers without end, reshuffled on every pass. Batch normalisation needs at least two."""
    while True:
        order = torch.randperm(max(rows, size), generator=generator, device=generator.device) % rows
        yield from order[: len(order) // size * size].split(size)


class Muon:
    """Nesterov momentum whose steps are made nearly orthogonal, on matrices that are kept at a constant norm.

    torch.optim.Muon always computes in bfloat16, which is slow on a CPU that has to emulate it.
    """

    def __init__(self, matrices: list[torch.nn.Parameter], dtype: torch.dtype) -> None:
        self.matrices, self.dtype = matrices, dtype
        self.velocities = [torch.zeros_like(each) for each in matrices]

    @torch.no_grad()
    def step(self, slopes: Sequence[Tensor], rate: Tensor) -> None:
        """Moves each matrix against its gradient."""
        for matrix, slope, velocity in zip(self.matrices, slopes, self.velocities, strict=True):
            velocity.mul_(MUON_MOMENTUM).add_(slope)
            direction = orthogonalised(slope.add(velocity, alpha=MUON_MOMENTUM).to(self.dtype))
            matrix.mul_(len(matrix) ** 0.5 / matrix.norm()).addcmul_(direction, rate, value=-1)


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular vectors kept and its larger singular values moved near to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    first, third, fifth = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), matrix, beta=first)
    return matrix
