"""`ArrayPreparation`, for tracing. Its rows lack the label's column and the ignored ones."""

import math

import numpy as np
from torch import Tensor, nn

from decoct.data.array_preparation import ArrayPreparation
from decoct.data.folded_preparation import FoldedPreparation
from decoct.result.export.scaler import Scaler, constant, in_type


class ArraySteps(nn.Module):
    def __init__(self, preparation: ArrayPreparation) -> None:
        super().__init__()
        columns = math.prod(preparation.shape) - len({*preparation.label, *preparation.ignore})
        self.shape = (columns,) if preparation.label or preparation.ignore else preparation.shape
        self.raw_type, self.scaler = preparation.dtype, Scaler(preparation.scaling)
        self.origin = None if preparation.origin is None else constant(preparation.origin, np.int64)
        self.low, self.high = constant(preparation.low), constant(preparation.high)
        self.few_valued = constant(list(preparation.values), np.int64)
        most = max(map(len, preparation.values.values()), default=1)
        padded = [np.pad(each, (0, most - len(each)), "edge") for each in preparation.values.values()]
        self.grids = constant(np.reshape(padded, (-1, most)))

    def prepare(self, rows: Tensor) -> Tensor:
        flat = rows.reshape(rows.shape[0], -1)
        return self.scaler(flat if self.origin is None else flat.long() - self.origin)

    def restore(self, numbers: Tensor) -> Tensor:
        values = self.scaler.inverse(numbers).maximum(self.low).minimum(self.high)
        if len(self.few_valued):
            nearest = (values[:, self.few_valued].T[..., None] - self.grids[:, None]).abs().argmin(2)
            values = values.scatter(1, self.few_valued.expand(values.shape[0], -1), self.grids.gather(1, nearest).T)
        if self.origin is not None:
            values = values.round().long() + self.origin
        return in_type(self._spread(values), self.raw_type).reshape(-1, *self.shape)

    def _spread(self, values: Tensor) -> Tensor:
        return values


class FoldedSteps(ArraySteps):
    def __init__(self, preparation: FoldedPreparation) -> None:
        super().__init__(preparation)
        self.width, folding = preparation.width, preparation.folding
        self.places, self.signs = constant(folding.indices, np.int64), constant(folding.data)

    def prepare(self, rows: Tensor) -> Tensor:
        folded = self.signs.new_zeros(rows.shape[0], self.width)
        return self.scaler(folded.scatter_add(1, self.places.expand(rows.shape[0], -1), rows.double() * self.signs))

    def _spread(self, values: Tensor) -> Tensor:
        return values[:, self.places]  # a fold's valid range is 0
