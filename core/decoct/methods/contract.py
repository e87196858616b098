"""What a method is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor

from decoct.data.preparation import Domain
from decoct.encoders.interface import Codec, EncodedRows
from decoct.encoders.layers import run
from decoct.learners.gaussian_process import Predictor
from decoct.learners.learner import Learner
from decoct.methods.rows.drafts import Drafts
from decoct.methods.rows.maker import RowMaker
from decoct.numerics.kernels.base import Kernel
from decoct.numerics.replay import Replay, replay_with, unrecorded
from decoct.options import WORK, MetricName, Options
from decoct.progress import Tick
from decoct.tasks.task import SoftLabelForm, Task


class Fitted(NamedTuple):
    """The part of `Distilled` that a search for points gives."""

    points: EncodedRows
    chosen: Tensor | None
    losses: dict[str, list[float]]
    cells: np.ndarray | None = None


@dataclass(frozen=True)
class Problem(EncodedRows):
    """The training rows, shuffled, and what is wanted of them."""

    task: Task
    counts: list[int]  # points in each stratum. Without `ipc`, LD may move some to where a real learner needs them.
    codec: Codec
    domain: Domain | None  # which rows are valid; None for embeddings, which nothing decodes
    options: Options
    generator: Generator
    metric: MetricName
    judging: int  # how many of the last rows are validation rows, which have no equal among the others
    learners: Mapping[str, Learner]  # with any estimator of the user's own
    maker: RowMaker | None = None  # where the download is rows that must make sense, as for a table
    kernel: Kernel | None = None  # the user's own
    # Where rows repeat in proportion to their weights: for each row, the number of its first copy.
    originals: np.ndarray | None = None
    earlier: np.ndarray | None = None  # in an update, a mask of the previous set's rows

    @property
    def learner(self) -> Learner | None:
        """The one that the user names."""
        return self.learners.get(self.options.learner)

    def fitted(self, drafts: Drafts, losses: dict[str, list[float]]) -> Fitted:
        """The `drafts` as points. Without a maker they are latents."""
        x, targets, bases = (
            torch.from_numpy(each).to(self.rows.device) for each in (drafts.x, drafts.targets, drafts.bases)
        )
        if self.options.output == "rows":
            return Fitted(self[bases], bases, losses)
        if self.maker is None:
            return Fitted(EncodedRows(run(self.codec.decoder, x), x, targets), None, losses)
        return Fitted(EncodedRows(x, run(self.codec.encoder, x), targets), None, losses, drafts.cells)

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
    """The m points. Their `rows` are what they decode to."""

    points: EncodedRows
    chosen: Tensor | None  # (m,) distinct row numbers, given output="rows"
    codec: Codec  # the problem's encoder, with the decoder to ship
    losses: dict[str, list[float]]
    predictor: Predictor | None  # given labels; it takes the soft labels, or else the points' own
    soft_labels: Tensor | None = None  # (m, outputs)
    soft_label_form: SoftLabelForm | None = None
    kernel: Kernel | None = None  # on the latents, where the method minimised an MMD
    diagnostics: dict[str, float] = field(default_factory=dict)
    cells: np.ndarray | None = None  # of the synthetic rows exactly, where the problem's maker made them


@dataclass(frozen=True)
class Method:
    distil: Callable[[Problem, Tick], Distilled]
    adapt: Callable[[Codec, Tensor], Codec] = lambda codec, rows: codec  # a new or reused codec, to suit the method
