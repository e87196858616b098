"""Raw rows to the numbers that a job works on, on its device, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from decoct.data import Preparation, Raw, Source
from decoct.encoders.pretrained import Embedder
from decoct.encoders.pretrained_names import DEFAULT_IMAGE_MODEL, DEFAULT_TEXT_MODEL
from decoct.options import Options
from decoct.progress import Tick, part, silent

BLOCK_NUMBERS = 2**20  # a block stays in cache between its preparation and its use
TEXT_BLOCK = 4_096


@dataclass(frozen=True)
class Features:
    """The preparation, and after it any pretrained model. With a model, its embeddings are the job's data."""

    preparation: Preparation
    embedder: Embedder | None
    device: torch.device

    @property
    def block_rows(self) -> int:
        return TEXT_BLOCK if self.preparation.has_text else max(1, BLOCK_NUMBERS // self.preparation.width)

    @property
    def text_weight(self) -> float:
        """The text counts as much as about all other columns together."""
        return max(1, len(self.preparation.domain.grids) + len(self.preparation.domain.one_hots)) ** 0.5

    def __call__(self, raw: Raw, tick: Tick = silent) -> Tensor:
        """(n, d) for a block of raw rows."""
        numbers = torch.from_numpy(self.preparation.apply(raw)).to(self.device)
        if self.embedder is None:
            return numbers
        if self.preparation.image_shape is not None:
            return self.embedder.images(numbers, self.preparation.image_shape, tick)
        return torch.cat([numbers, self.text_weight * self.embedder.texts(self.preparation.texts(raw), tick)], 1)

    def on(self, device: torch.device) -> "Features":
        return Features(self.preparation, self.embedder and Embedder(self.embedder.model, device), device)

    def bounds(self) -> tuple[Tensor, Tensor]:
        """The least and the greatest valid value of each prepared number."""
        domain = self.preparation.domain
        return torch.tensor(domain.low, device=self.device), torch.tensor(domain.high, device=self.device)

    def blocks(self, source: Source, index: np.ndarray, tick: Tick) -> Iterator[tuple[slice, Tensor]]:
        """The rows at the sorted `index`, each block with its place in `index`."""
        for start in range(0, len(index), self.block_rows):
            span = slice(start, min(start + self.block_rows, len(index)))
            tick(start / len(index))
            yield span, self(source.take(index[span]), part(tick, start / len(index), span.stop / len(index)))

    def read(self, source: Source, index: np.ndarray, tick: Tick) -> Tensor:
        """The rows at `index`, in its order. The source is read in its own order."""
        order = np.argsort(index)
        places, rows = torch.from_numpy(order).to(self.device), None
        for span, block in self.blocks(source, index[order], tick):
            rows = block.new_empty(len(index), block.shape[1]) if rows is None else rows
            rows.index_copy_(0, places[span], block)
        assert rows is not None
        return rows


def choose_embedder(preparation: Preparation, options: Options, device: torch.device) -> Embedder | None:
    """The pretrained model that the options name, or that text needs."""
    if preparation.has_text:
        return Embedder(options.model or DEFAULT_TEXT_MODEL, device)
    if options.encoder == "pretrained" or options.model is not None:
        return Embedder(options.model or DEFAULT_IMAGE_MODEL, device)
    return None
