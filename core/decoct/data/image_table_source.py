"""A table's images as a data set. Labels, groups and weights come from the columns beside them."""

from dataclasses import replace
from typing import Any

import numpy as np

from decoct.data.array_source import ArraySource, Matrix
from decoct.data.files import Files
from decoct.data.formats.pictures.column import ImageTable
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.tables.table_source import TableSource
from decoct.options import Options


class ImageTableSource(ArraySource):
    def __init__(
        self, table: ImageTable, y: Any, options: Options, limits: Limits, files: Files | None, like: Preparation | None
    ) -> None:
        self._beside = columns = TableSource(table, y, options, files, like)
        pixels = Matrix(table.album.pixels(), from_image_files=True)
        super().__init__(
            pixels,
            Options(method=options.method, **options.for_reading().model_dump(exclude={"kinds"})),
            limits,
            files,
            like,
        )
        self.summary, self.notes, self.rows, self.kept = columns.summary, columns.notes, columns.rows, columns.kept
        self.labels, self.labels_from_column, self.weights = columns.labels, columns.labels_from_column, columns.weights
        self.roles = replace(columns.roles, label=(), ignore=())  # which would be looked for among the pixels
        self._own_rows = np.arange(self.rows)  # of the columns beside. Rows that were added have none.

    def column_hashes(self, position: int) -> np.ndarray:
        hashes = self._beside.column_hashes(position)[self._own_rows]
        return np.pad(hashes, (0, self.rows - len(hashes)))

    def _hold_only(self, index: np.ndarray) -> None:
        super()._hold_only(index)
        self._own_rows = self._own_rows[index]
