"""Raw rows to the numbers that a job works on, on its device, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from decoct.data.preparation import Preparation
from decoct.data.source import Raw, Source
from decoct.encoders.pretrained import Embedder
from decoct.encoders.pretrained_model import PretrainedModel
from decoct.numerics.blocks import BLOCK_TEXTS, block_rows
from decoct.numerics.devices import large_empty
from decoct.numerics.images import Shape
from decoct.options import DEFAULT_IMAGE_MODEL, DEFAULT_TEXT_MODEL, Options
from decoct.progress import Tick, part, silent


@dataclass(frozen=True)
class Vectoriser:
    """The preparation, and after it any pretrained model. With a model, its embeddings are the job's data."""

    preparation: Preparation
    embedder: Embedder | None
    device: torch.device

    @classmethod
    def asked_for(cls, preparation: Preparation, options: Options, device: torch.device) -> Self:
        """With the pretrained model that the options name, or that text needs."""
        model = None
        if preparation.has_text:
            # The text counts as much as about all other columns together.
            columns = preparation.width - sum(span.stop - span.start - 1 for span in preparation.domain.one_hots)
            model = PretrainedModel.named(options.model or DEFAULT_TEXT_MODEL, text_weight=max(1, columns) ** 0.5)
        elif options.encoder == "pretrained" or options.model is not None:
            model = PretrainedModel.named(options.model or DEFAULT_IMAGE_MODEL)
        return cls(preparation, None if model is None else Embedder(model, device), device)

    def on(self, device: torch.device) -> "Vectoriser":
        return Vectoriser(self.preparation, self.embedder and Embedder(self.embedder.model, device), device)

    @property
    def image_shape(self) -> Shape | None:
        """Where its numbers are pixels."""
        return None if self.embedder else self.preparation.image_shape

    @property
    def block_rows(self) -> int:
        return BLOCK_TEXTS if self.preparation.has_text else block_rows(self.preparation.width)

    def __call__(self, raw: Raw, tick: Tick = silent) -> Tensor:
        """(n, d) for a block of raw rows."""
        numbers = torch.from_numpy(self.preparation.apply(raw)).to(self.device)
        if self.embedder is None:
            return numbers
        if self.preparation.image_shape is not None:
            return self.embedder.images(numbers, self.preparation.image_shape, tick)
        embeddings = self.embedder.texts(self.preparation.texts(raw), tick)
        return torch.cat([numbers, self.embedder.model.text_weight * embeddings], 1)

    def blocks(self, source: Source, index: np.ndarray, tick: Tick) -> Iterator[tuple[slice, Tensor]]:
        """The rows at the sorted `index`, each block with its place in `index`."""
        for start in range(0, len(index), self.block_rows):
            span = slice(start, min(start + self.block_rows, len(index)))
            tick(start / len(index))
            yield span, self(source.stored(index[span]), part(tick, start / len(index), span.stop / len(index)))

    def read(self, source: Source, index: np.ndarray, tick: Tick) -> Tensor:
        """The rows at `index`, in its order. The source is read in its own order."""
        order = np.argsort(index)
        places, rows = torch.from_numpy(order).to(self.device), None
        for span, block in self.blocks(source, index[order], tick):
            rows = large_empty(block, len(index), block.shape[1]) if rows is None else rows
            rows.index_copy_(0, places[span], block)
        assert rows is not None
        return rows
