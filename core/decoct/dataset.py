"""A job's data: opened and split, then prepared as numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from decoct.checks import check_job
from decoct.data import Limits, Source, open_source
from decoct.errors import InputError
from decoct.features import Features
from decoct.memory import HELD_OUT_ROWS, check_memory, machine_bytes, working_rows
from decoct.options import Options
from decoct.progress import Tick, part
from decoct.sampling import point_counts, sample_rows, split_rows
from decoct.targets import Classes, Responses, Targets, choose_task, find_classes


@dataclass(frozen=True)
class Rows:
    """Some of a source's rows as numbers, in random order."""

    index: np.ndarray  # (n,) where they stand in the source
    numbers: Tensor  # (n, d)
    targets: Tensor | None


class Dataset:
    """A source, with its labels understood, its points shared out, and its rows split."""

    def __init__(self, source: Source, options: Options, limits: Limits, holdout: float, split_seed: int) -> None:
        check_job(options, source.summary, limits)
        check_memory(options, source.summary, machine_bytes())
        self.source, self.options, self.limits, self.notes = source, options, limits, list(source.notes)
        self.targets: Targets | None = None
        self._classes = np.zeros(source.rows, np.int8)
        task = None if source.labels is None else choose_task(source.labels, source.labels_from_column, options)
        if source.labels is not None and task == "classification":
            self.targets, self._classes = find_classes(source.labels)
        self.counts = point_counts(np.bincount(self._classes), task == "classification", options, limits)
        self.split = split_rows(self._classes, self.counts, holdout, np.random.default_rng(split_seed))
        if source.labels is not None and task == "regression":
            self.targets = Responses.of(source.labels[self.split.training])
        self.task = task
        self._note_labels()

    def _note_labels(self) -> None:
        if self.task is not None and self.options.task == "auto":
            other = "regression" if self.task == "classification" else "classification"
            numbers = self.source.labels is not None and self.source.labels.dtype.kind in "iuf"
            self.notes.append(f"The task is {self.task}." + (f" For {other}, give task={other!r}." if numbers else ""))
        if not isinstance(self.targets, Classes):
            return
        sizes, ipc = np.bincount(self._classes), self.options.ipc
        if ipc is None:
            unusual, what = self.counts >= self.counts.sum() * sizes / sizes.sum() + 1, "Rare classes got extra points"
        else:
            unusual, what = self.counts < ipc, f"Classes with fewer than {ipc:,} rows got one point per row"
        names = [f"{name!r:.60}" for name in self.targets.values[unusual].tolist()]
        if names:
            more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
            self.notes.append(f"{what}: {', '.join(names[:10])}{more}.")

    def training(self, features: Features, tick: Tick) -> Rows:
        """The rows that the encoder and the points are fitted to."""
        most = working_rows(self.options, features.preparation.width, int(self.counts.sum()))
        index = sample_rows(self.split.training, self._classes, self.counts, most)
        if len(index) < len(self.split.training):
            self.notes.append(
                f"The points were fitted to a random {len(index):,} of the {len(self.split.training):,} training "
                "rows. Ranges, weights and indices come from every row."
            )
        return self._read(self.source, index, features, tick)

    def held_out(self, test: Any, features: Features, tick: Tick) -> Rows | None:
        """The rows to measure on: those of `test` if it is given."""
        if test is None:
            index = self.split.held_out[:HELD_OUT_ROWS]
            return self._read(self.source, index, features, tick) if len(index) else None
        x, y = test if isinstance(test, tuple) and len(test) == 2 else (test, None)
        source = open_source(x, y, self.options, self.limits, like=features.preparation)
        if self.targets is not None and source.labels is None:
            raise InputError("The data has labels, and the test set has none. Give test=(x, y), or a labelled file.")
        index = np.random.default_rng(self.options.seed).permutation(source.rows)[:HELD_OUT_ROWS]
        return self._read(source, index, features, part(tick, 0.5, 1))

    def _read(self, source: Source, index: np.ndarray, features: Features, tick: Tick) -> Rows:
        targets = None
        if self.targets is not None and source.labels is not None:
            targets = torch.from_numpy(self.targets.to_numbers(source.labels[index])).to(features.device)
        return Rows(index, features.read(source, index, tick), targets)
