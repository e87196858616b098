"""One flat record for a job."""

import os
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
import torch

from decoct.data.limits import Limits
from decoct.data.source import Raw, Source
from decoct.encoders.interface import EncodedRows
from decoct.encoders.vectoriser import Vectoriser
from decoct.errors import InputError
from decoct.job.sampling import point_counts
from decoct.job.splits import Split
from decoct.learners.own import check_estimator
from decoct.methods.contract import Distilled, Problem
from decoct.numerics.devices import choose_device
from decoct.numerics.kernels.foreign import Foreign
from decoct.options import MetricName, parse_options, parse_test_options
from decoct.progress import Tick
from decoct.result.contents import Origin
from decoct.result.result import Result, load
from decoct.tasks.task import Task


@dataclass(frozen=True)
class Precision:
    """Steps of the grid that each part is rounded to, in one of its deviations."""

    encoder: float
    decoder: float
    points: float
    cosines: int | None = None  # for each latent: how many of them a linear map of images keeps, if not all


@dataclass(frozen=True)
class Download:
    """A method's points, in the form that the user gets."""

    distilled: Distilled
    decoded: Raw
    labels: np.ndarray | None
    points: EncodedRows  # whose rows and targets are exactly those of `decoded`, prepared
    real: np.ndarray | None  # the source's rows that `decoded` holds, where it holds real ones


class Job:
    """What was asked for, and then what each stage adds."""

    # read
    input_rows: int
    sha256: str
    own_source: Source  # the input's rows that have a label and a weight above 0
    source: Source  # those, and after them any rows of the previous set
    weights: np.ndarray | None  # of the source's rows, unless all are equal
    origin: Origin
    task: Task
    strata: np.ndarray  # of each of the source's rows
    counts: np.ndarray  # points in each stratum
    groups: np.ndarray | None  # a number that rows share if they must stay on one side of a split
    split: Split
    validation: np.ndarray  # rows apart from both sides of the split, on which `keep` chooses the size
    metric: MetricName
    # prepare
    vectoriser: Vectoriser
    working: np.ndarray  # the source's rows that the encoder and the points are fitted to, in random order
    originals: (
        np.ndarray | None
    )  # with weights a row repeats among them, and this is the place of each one's first copy
    working_numbers: tuple[torch.Tensor, torch.Tensor]  # those rows (n, d), and their targets
    judging: int  # how many of the last working rows may judge a choice of encoder
    test_source: Source | None
    unseen_index: np.ndarray  # the first held-out rows, or rows of the test set
    unseen_weights: np.ndarray | None
    unseen_numbers: tuple[torch.Tensor, torch.Tensor]
    # encode
    uses_decoded: bool  # whether its user trains on `decoded`, as with a table or columns that are all kept
    precision: Precision
    problem: Problem
    unseen: EncodedRows
    # compress
    download: Download
    m_curve: list[dict[str, float]]
    # measure
    result: Result

    def __init__(self, keywords: dict[str, Any], test: Any, test_options: Any, limits: Limits | None) -> None:
        """Python can pass options as objects, which JSON and flags cannot: results, weights, kernels and learners."""
        keywords, is_column = dict(keywords), isinstance(keywords.get("weight"), str | Number | None)
        self.weight_array = None if is_column else keywords.pop("weight")
        given = {
            name: value.tolist() if isinstance(value, np.generic | np.ndarray) else value
            for name, value in keywords.items()
        }
        self.test, self.limits = test, limits or Limits()
        results = {name: _earlier_result(name, given.get(name)) for name in ("encoder_from", "previous")}
        self.earlier, self.previous = results.values()
        self.kernel = None if isinstance(given.get("kernel", ""), str) else Foreign(given.pop("kernel"))
        self.estimator = None if isinstance(given.get("learner", ""), str) else given.pop("learner")
        # The manifest is handed out, so it names an earlier job by its input's hash and never by a path.
        self.options = parse_options(given | {name: each and each.origin.sha256 for name, each in results.items()})
        if self.estimator is not None:  # it goes by its class's name, which JSON and flags cannot give
            self.options = self.options.model_copy(update={"learner": check_estimator(self.estimator)})
        self.test_options = parse_test_options(test_options, test)
        choose_device(self.options.device)  # a card that is not there is refused before the data is read
        if self.kernel is not None and (
            "kernel" not in self.options.traits.own_options or self.options.bandwidth != "auto"
        ):
            raise InputError("A gpytorch kernel applies to method='bdc' only, and takes no bandwidth: it has its own.")
        self.notes: list[str] = []

    def settle_device(self, needed_bytes: int) -> None:
        self.device, notes = choose_device(self.options.device, needed_bytes)
        self.kernel = self.kernel and self.kernel.to(self.device)
        self.generator = torch.Generator(self.device).manual_seed(self.options.seed)  # all of torch's randomness
        self.notes += notes

    def numbers(self, source: Source, index: np.ndarray, tick: Tick) -> tuple[torch.Tensor, torch.Tensor]:
        """The rows at `index`, prepared, and their targets."""
        targets = self.task.to_targets(index if source.labels is None else source.labels[index])
        return self.vectoriser.read(source, index, tick), torch.from_numpy(targets).to(self.device)

    def counts_of(self, m: int) -> list[int]:
        """Points in each stratum, for a size that the job has chosen."""
        sizes, options = np.bincount(self.strata[np.unique(self.working)]), self.options.model_copy(update={"m": m})
        masses = None if self.weights is None else np.bincount(self.strata[self.working])
        return point_counts(sizes, self.task.classes is not None, options, self.limits, masses=masses).tolist()

    @property
    def distinct(self) -> np.ndarray:
        """The places among the working rows of those that are no further copy."""
        return np.arange(len(self.working)) if self.originals is None else np.unique(self.originals)


def _earlier_result(name: str, given: Any) -> Result | None:
    if given is None or isinstance(given, Result):
        return given
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name}={given!r:.80} is neither a Result nor the path of a saved one.")
    return load(given)
