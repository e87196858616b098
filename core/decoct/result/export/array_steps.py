"""`ArrayPreparation`, for tracing. Its rows lack the label's column and the ignored ones."""

import numpy as np
from torch import Tensor, nn

from decoct.data.array_preparation import ArrayPreparation
from decoct.result.export.scaler import Scaler, constant, in_type


class ArraySteps(nn.Module):
    def __init__(self, preparation: ArrayPreparation) -> None:
        super().__init__()
        self.shape = (preparation.width,) if preparation.label or preparation.ignore else preparation.shape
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
        return in_type(values, self.raw_type).reshape(-1, *self.shape)
