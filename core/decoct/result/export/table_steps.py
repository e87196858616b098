"""`TablePreparation`, for tracing. A graph takes no DataFrame, so a table comes as one float64 for each cell.

That is a number in its own units, with NaN for an empty cell, or a category's position in its column's list.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from decoct.data.scaling import Scaling
from decoct.data.tables.columns import CategoryColumn, NumberColumn
from decoct.data.tables.table_preparation import TablePreparation
from decoct.result.export.scaler import Scaler, constant


class TableSteps(nn.Module):
    def __init__(self, preparation: TablePreparation) -> None:
        super().__init__()
        by_name = {column.name: column for column in preparation.plan.columns}
        features = [by_name[name] for name in preparation.plan.features]
        self.numbers = [column for column in features if isinstance(column, NumberColumn)]
        self.categories = [column for column in features if isinstance(column, CategoryColumn)]
        self.gapped = [position for position, column in enumerate(self.numbers) if column.has_gaps]
        self.one_hots = preparation.domain.one_hots
        self.scaler = Scaler(Scaling.from_json(preparation.plan.scaling))
        self.origin, self.fill, self.low, self.high = (
            constant([getattr(column, name) for column in self.numbers]) for name in ("origin", "fill", "low", "high")
        )
        self.whole = constant([column.step is not None for column in self.numbers], np.bool_)

    def columns(self) -> list[dict[str, Any]]:
        """What a user must know to make the graph's rows from a table."""
        return [
            *({"name": column.name, "type": column.type} for column in self.numbers),
            *({"name": column.name, "categories": column.values} for column in self.categories),
        ]

    def prepare(self, rows: Tensor) -> Tensor:
        count, parts = len(self.numbers), []
        if count:
            empty = rows[:, :count].isnan()
            parts.append(self.scaler(torch.where(empty, self.fill, rows[:, :count] - self.origin)))
            parts.extend(empty[:, position, None].float() for position in self.gapped)
        for position, column in enumerate(self.categories, count):
            # Any other category is -1. It goes to the pool of rare ones, where there is one.
            codes = dict(zip(column.known_slots, [*range(len(column.values)), -1], strict=False))
            slots = [codes.get(slot, np.nan) for slot in range(column.width)]
            parts.append((rows[:, position, None] == rows.new_tensor(slots)).float())
        return torch.cat(parts, 1)

    def restore(self, numbers: Tensor) -> Tensor:
        count, cells = len(self.numbers), []
        if count:
            values = self.scaler.inverse(numbers[:, :count]).maximum(self.low).minimum(self.high)
            cells = list((torch.where(self.whole, values.round(), values) + self.origin).unbind(1))
        for flag, position in enumerate(self.gapped, count):
            cells[position] = cells[position].masked_fill(numbers[:, flag] > 0.5, torch.nan)
        for column, span in zip(self.categories, self.one_hots, strict=True):
            slot = numbers[:, [span.start + each for each in column.known_slots or [0]]].clamp(0, 1).argmax(1)
            cells.append(slot.masked_fill(slot == len(column.values), -1).double())
        return torch.stack(cells, 1)
