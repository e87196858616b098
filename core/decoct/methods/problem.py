"""What a method is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Generator, Tensor

from decoct.encoders.interface import Codec
from decoct.encoders.layers import Rescale
from decoct.kernels.base import Kernel
from decoct.methods.validity import Snap
from decoct.options import Options


@dataclass(frozen=True)
class Problem:
    """The training rows, shuffled, and what is wanted of them."""

    rows: Tensor  # (n, d), prepared
    latents: Tensor  # (n, p)
    targets: Tensor | None  # class positions (n,), or standardised responses (n, t)
    counts: list[int]  # points per class; one number where there are no classes
    codec: Codec
    snap: Snap | None  # given where the points must be valid rows of a table
    options: Options
    generator: Generator
    is_table: bool = False
    kernel: Kernel | None = None  # the user's own, for BDC

    @property
    def m(self) -> int:
        return sum(self.counts)

    @property
    def classified(self) -> bool:
        return self.targets is not None and not self.targets.is_floating_point()

    @property
    def keeps_columns(self) -> bool:
        """Whether each latent column is one of the data's own."""
        return isinstance(self.codec.encoder, Rescale)

    def members(self) -> tuple[Tensor, ...]:
        """The row numbers of each class, in random order."""
        if self.targets is None or not self.classified:
            return (torch.arange(len(self.rows), device=self.rows.device),)
        return self.targets.argsort(stable=True).split(torch.bincount(self.targets).tolist())


@dataclass(frozen=True)
class Points:
    """A distilled set."""

    latents: Tensor  # (m, p)
    targets: Tensor | None
    rows: Tensor | None = None  # (m, d), where the points were fitted as rows rather than as latents
    chosen: Tensor | None = None  # (m,) row numbers, where the points are real rows
    losses: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def real(cls, problem: Problem, chosen: Tensor, **rest: Any) -> "Points":
        targets = None if problem.targets is None else problem.targets[chosen]
        return cls(problem.latents[chosen], targets, problem.rows[chosen], chosen, **rest)
