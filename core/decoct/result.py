"""A distilled set, and all that is needed to use it on raw data."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import TensorDataset

from decoct.data import Preparation, Raw, read_rows, take_rows
from decoct.encoders.interface import Network
from decoct.encoders.layers import run
from decoct.encoders.pretrained import Embedder
from decoct.errors import InputError
from decoct.evaluation.report import Preview, render_report, summary_html
from decoct.features import Features
from decoct.kernels.distances import nearest
from decoct.methods.posterior import as_values
from decoct.methods.predictor import Predictor
from decoct.options import Task
from decoct.targets import Classes, Responses, Targets


@dataclass(frozen=True)
class Origin:
    """The data that a result came from, and how its rows were split."""

    sha256: str
    holdout: float
    split_seed: int


@dataclass(eq=False, repr=False)
class Result:
    """What `distill` and `load` return."""

    points: np.ndarray  # (m, p) float32, in the space that `encode` returns
    labels: np.ndarray | None  # each point's label, in the user's own values
    soft_labels: np.ndarray | None  # LD: the GP's posterior means at the points, (m, classes or responses)
    weights: np.ndarray  # (m,) the share of the data's rows nearest to each point
    indices: np.ndarray  # (m,) the nearest real row to each point, or the chosen rows
    decoded: Raw  # the points in the input's own shape, units and range
    diagnostics: dict[str, Any]
    options: dict[str, Any]  # as resolved
    encoder: Network
    decoder: Network
    features: Features
    targets: Targets | None
    predictor: Predictor | None
    origin: Origin
    page: Preview | str  # the report, or the sample of real rows that it is drawn from when first asked for

    @property
    def classes(self) -> np.ndarray | None:
        """The sorted class values, in the order of the columns of `soft_labels`."""
        return self.targets.values if isinstance(self.targets, Classes) else None

    @property
    def task(self) -> Task | None:
        return None if self.targets is None else "regression" if self.classes is None else "classification"

    @property
    def preparation(self) -> Preparation:
        return self.features.preparation

    @property
    def embedder(self) -> Embedder | None:
        return self.features.embedder

    @cached_property
    def report(self) -> str:
        """The report, as one self-contained HTML page."""
        return self.page if isinstance(self.page, str) else render_report(self, self.page)

    def encode(self, x: Any) -> np.ndarray:
        """Raw rows, or a file of them, to latents (n, p)."""
        blocks = [latents.cpu().numpy() for latents in self._encoded(x)]
        return np.concatenate([self.points[:0], *blocks])

    def decode(self, z: Any) -> Raw:
        """Latents (n, p) to raw rows. After a pretrained model, to the nearest of the rows in `decoded`."""
        latents, p = self._tensor(z), self.points.shape[1]
        if latents.ndim != 2 or latents.shape[1] != p or not latents.isfinite().all():
            raise InputError(f"decode takes finite latents of shape (n, {p}), and got shape {tuple(latents.shape)}.")
        if self.embedder is not None:
            return take_rows(self.decoded, nearest(latents, self._tensor(self.points)).cpu().numpy())
        return self.preparation.restore(run(self.decoder, latents).cpu().numpy())

    def predict(self, x: Any) -> np.ndarray:
        """Labels for raw rows, from a Gaussian process on the distilled set alone."""
        if self.targets is None or self.labels is None:
            raise InputError("predict needs a result made with labels. Distil again with y, or with label.")
        outputs = (self.outputs(latents) for latents in self._encoded(x))
        numbers = (each.argmax(1) if self.task == "classification" else each for each in outputs)
        return np.concatenate([self.labels[:0], *(self.targets.to_labels(each.cpu().numpy()) for each in numbers)])

    def outputs(self, latents: Tensor) -> Tensor:
        """The GP's means (n, c) at these latents: a score for each class, or standardised responses."""
        assert self.predictor is not None
        return self.predictor.outputs(latents, *self._expansion)

    def torch_dataset(self) -> TensorDataset:
        """The points, each with its position in `classes` or its responses, where it has a label."""
        tensors = [torch.from_numpy(self.points)]
        if self.labels is not None and self.targets is not None:
            numbers = self.labels.astype(np.float32) if self.classes is None else self.targets.to_numbers(self.labels)
            tensors.append(torch.from_numpy(numbers))
        return TensorDataset(*tensors)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the artifacts into `folder`, with all of them again in bundle.zip."""
        from decoct.storage import save  # which imports this module

        return save(self, Path(folder))

    def to_onnx(self, folder: str | os.PathLike[str]) -> Path:
        """Exports the encoder and the decoder, for use where decoct is not installed. Needs the extra `onnx`."""
        from decoct.export import export_onnx

        return export_onnx(self, folder)

    def __repr__(self) -> str:
        (m, p), figures = self.points.shape, self.diagnostics
        sizes = f"{figures['rows']:,} rows to {m:,} x {p:,}"
        return f"<decoct.Result {figures['method']}: {sizes}, DMMD {figures['dmmd']:.3g}>"

    def _repr_html_(self) -> str:
        return summary_html(self)

    @cached_property
    def _expansion(self) -> tuple[Tensor, Tensor]:
        """The points, and the GP's coefficients on them."""
        assert self.predictor is not None and self.targets is not None and self.labels is not None
        if self.soft_labels is None:
            numbers = torch.from_numpy(self.targets.to_numbers(self.labels)).to(self.features.device)
            values = as_values(numbers, 0 if self.classes is None else len(self.classes))
        elif isinstance(self.targets, Responses):
            values = self._tensor(self.targets.to_numbers(self.soft_labels.reshape(self.labels.shape)))
        else:
            values = self._tensor(self.soft_labels)
        points = self._tensor(self.points)
        return points, self.predictor.coefficients(points, values)

    def _encoded(self, x: Any) -> Iterator[Tensor]:
        raw, size = read_rows(x, self.preparation), self.features.block_rows
        for start in range(0, len(raw), size):
            yield run(self.encoder, self.features(take_rows(raw, slice(start, start + size))))

    def _tensor(self, values: Any) -> Tensor:
        values = values.detach() if isinstance(values, Tensor) else np.array(values, np.float32)
        return torch.as_tensor(values, dtype=torch.float32, device=self.features.device)
