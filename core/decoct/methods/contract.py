"""What a method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Generator, Tensor

from decoct.data.preparation import Domain
from decoct.encoders.interface import Codec, EncodedRows
from decoct.learners.gaussian_process import Predictor
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.replay import Replay, replay_with, unrecorded
from decoct.options import WORK, Options
from decoct.progress import Tick
from decoct.tasks.task import SoftLabelForm, Task


@dataclass(frozen=True)
class Problem(EncodedRows):
    """The training rows, shuffled, and what is wanted of them."""

    task: Task
    counts: list[int]  # points in each stratum
    codec: Codec
    domain: Domain | None  # which rows are valid; None for embeddings, which nothing decodes
    has_columns: bool  # whether the rows' numbers are the user's own columns, and neither pixels nor embeddings
    options: Options
    generator: Generator
    kernel: Kernel | None = None  # the user's own

    @property
    def m(self) -> int:
        return sum(self.counts)

    @cached_property
    def members(self) -> tuple[Tensor, ...]:
        """The row numbers of each stratum, in random order."""
        strata = self.task.strata(self.targets)
        return strata.argsort(stable=True).split(torch.bincount(strata).tolist())

    @property
    def replay(self) -> Replay:
        """gpytorch, in the ELBO or in the user's kernel, waits on the host, so its steps cannot be recorded."""
        uses_gpytorch = self.kernel is not None or self.options.objective == "elbo"
        return unrecorded if uses_gpytorch else replay_with(self.generator)

    def scaled(self, usual: float, power: float = 1.0) -> int:
        """A count at this job's effort. Where the cost grows with the count's square, give a `power` of a half."""
        return round(usual * WORK[self.options.effort] ** power)


@dataclass(frozen=True)
class Distilled:
    """`counts[s]` points for each stratum s. Their `rows` are what they decode to."""

    points: EncodedRows
    chosen: Tensor | None  # (m,) distinct row numbers, given output="rows"
    codec: Codec  # the problem's encoder, with the decoder to ship
    losses: dict[str, list[float]]
    predictor: Predictor | None  # given labels; it takes the soft labels, or else the points' own
    soft_labels: Tensor | None = None  # (m, outputs)
    soft_label_form: SoftLabelForm | None = None
    kernel: Kernel | None = None  # on the latents, where the method minimised an MMD
    diagnostics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Method:
    distil: Callable[[Problem, Tick], Distilled]
    adapt: Callable[[Codec, Tensor], Codec] = lambda codec, rows: codec  # a new or reused codec, to suit the method
