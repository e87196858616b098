"""A distilled set, and its use on raw data."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import TensorDataset

from decoct.data.opening import read_rows, take_rows
from decoct.data.source import Raw
from decoct.encoders.layers import run
from decoct.errors import InputError
from decoct.numerics.distances import nearest
from decoct.numerics.exactness import exact_arithmetic
from decoct.numerics.threads import within_cores
from decoct.result.contents import Contents
from decoct.result.report.exhibits import Exhibits
from decoct.result.storage import open_contents, save_contents


class Result(Contents):
    """What `distill` and `load` return."""

    @cached_property
    def report(self) -> str:
        """The report, as one self-contained HTML page."""
        if self.page is None:
            raise InputError("compact.zip holds no report. Load bundle.zip, or the whole folder.")
        if isinstance(self.page, str):
            return self.page
        from decoct.result.report.page import render_report  # pandas is slow to load

        rows, preparation = self.decoded, self.vectoriser.preparation
        if preparation.image_shape is not None:
            rows = preparation.apply(rows).reshape(-1, *preparation.image_shape)
        points = Exhibits(self.points, self.labels, rows)
        return render_report(self.diagnostics, self.options, self.classes, points, self.page)

    @exact_arithmetic()
    @within_cores()
    def encode(self, x: Any) -> np.ndarray:
        """Raw rows, or a file of them, to latents (n, p)."""
        blocks = [latents.cpu().numpy() for latents in self._encoded(x)]
        return np.concatenate([self.points[:0], *blocks])

    @exact_arithmetic()
    @within_cores()
    def decode(self, z: Any) -> Raw:
        """Latents (n, p) to raw rows. After a pretrained model, to the nearest of the rows in `decoded`."""
        latents, p = self._tensor(z), self.points.shape[1]
        if latents.ndim != 2 or latents.shape[1] != p or not latents.isfinite().all():
            raise InputError(f"decode takes finite latents of shape (n, {p}), and got shape {tuple(latents.shape)}.")
        if self.vectoriser.embedder is not None:
            return take_rows(self.decoded, nearest(latents, self._tensor(self.points)).cpu().numpy())
        return self.vectoriser.preparation.restore(run(self.codec.decoder, latents).cpu().numpy())

    @exact_arithmetic()
    @within_cores()
    def predict(self, x: Any) -> np.ndarray:
        """Labels for raw rows, from a Gaussian process on the distilled set alone."""
        if self.labels is None:
            raise InputError("predict needs a result made with labels. Distil again with y, or with label.")
        answers = (self.task.decide(self.posterior(each)).cpu().numpy() for each in self._encoded(x))
        blocks: list[Any] = [self.task.to_labels(each) for each in answers]
        return np.concatenate([self.labels[:0], *blocks])

    def torch_dataset(self) -> TensorDataset:
        """The points, each with its position in `classes` or its responses, where it has a label."""
        arrays = [self.points]
        if (labels := self.labels) is not None:
            arrays.append(labels.astype(np.float32) if self.classes is None else np.searchsorted(self.classes, labels))
        return TensorDataset(*map(torch.from_numpy, arrays))

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the artifacts into `folder`: also the least that is needed as compact.zip, and all as bundle.zip."""
        return save_contents(self, None if self.page is None else self.report, Path(folder))

    def to_onnx(self, folder: str | os.PathLike[str]) -> Path:
        """Exports the encoder and the decoder, for use where decoct is not installed. Needs the extra `onnx`."""
        from decoct.result.export import export_onnx

        return export_onnx(self, folder)

    def __repr__(self) -> str:
        m, p = self.points.shape
        return f"<decoct.Result {self.options['method']}: {m:,} points of {p:,} numbers>"

    def _repr_html_(self) -> str | None:
        from decoct.result.report.page import summary_html

        return summary_html(self.diagnostics) if self.diagnostics else None

    @cached_property
    def posterior(self) -> Callable[[Tensor], Tensor]:
        """The map from latents to the GP's means (n, outputs), which `predict` decides on."""
        assert self.predictor is not None and self.labels is not None
        if self.soft_labels is None:
            values = self.task.values(self._tensor(self.task.to_targets(self.labels)))
        else:
            values = self._tensor(self.task.from_units(self.soft_labels))
        return self.predictor.given(self._tensor(self.points), values)

    def _encoded(self, x: Any) -> Iterator[Tensor]:
        raw, size = read_rows(x, self.vectoriser.preparation), self.vectoriser.block_rows
        for start in range(0, raw.shape[0], size):
            yield run(self.codec.encoder, self.vectoriser(take_rows(raw, slice(start, start + size))))

    def _tensor(self, values: Any) -> Tensor:
        values = values.detach() if isinstance(values, Tensor) else np.array(values, np.float32)
        return torch.as_tensor(values, dtype=torch.float32, device=self.vectoriser.device)


def load(path: str | os.PathLike[str], device: str = "auto") -> Result:
    """Opens a saved folder, a bundle.zip or a compact.zip."""
    return Result(**vars(open_contents(Path(path), device)))
