"""What each job asks of a GPU, counted on the CPU: operators, launches, and reads for which the host must wait."""

from collections import Counter
from unittest.mock import patch

import torch
from bench import Bench, head, row
from torch.utils._python_dispatch import TorchDispatchMode

import decoct
from decoct.numerics import blocks, replay
from sections.devices import cases

ROWS = 20_000  # the counts follow the steps far more than the rows
READING = (torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape)


class Tally(TorchDispatchMode):
    """On a GPU a step's first two calls launch every operator, and each later call launches one graph."""

    def __init__(self):
        super().__init__()
        self.counts, self._replaying = Counter(), False

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if not operator.is_view:
            indexes = operator is torch.ops.aten.index.Tensor
            by_mask = indexes and any(each is not None and each.dtype == torch.bool for each in args[1])
            reads = by_mask if indexes else any(tag in operator.tags for tag in READING)
            self.counts.update(operators=1, launches=int(not self._replaying), reads=int(reads))
        return operator(*args, **kwargs or {})

    def recorded(self, step):
        calls = 0

        def replayed():
            nonlocal calls
            calls += 1
            self._replaying = calls > 2
            self.counts["launches"] += self._replaying
            try:
                return step()
            finally:
                self._replaying = False

        return replayed


def run(bench: Bench) -> None:
    head("Job", "Operators", "Launches", "Host reads")
    as_on_a_card = [patch.dict(each, cpu=each["cuda"]) for each in (blocks.TILE_SIDE, blocks.BLOCK_PIXELS)]
    for title, x, y, options, _ in cases(bench):
        if bench.wants(title):
            tally = Tally()
            with as_on_a_card[0], as_on_a_card[1], patch.object(replay, "unrecorded", tally.recorded), tally:
                decoct.distill(x[:ROWS], y[:ROWS], device="cpu", evaluate=False, **options)
            row(title, *(f"{tally.counts[name]:,}" for name in ("operators", "launches", "reads")))
