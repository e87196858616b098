"""Chooses, fits and loads the preparation for each kind of data."""

from typing import Any

import numpy as np

from decoct.data.array_preparation import ArrayCoder, ArrayPreparation
from decoct.data.array_source import ArraySource
from decoct.data.arrays import FOLDED_WIDTH
from decoct.data.coder import Coder
from decoct.data.folded_preparation import FoldedPreparation
from decoct.data.image_preparation import ImagePreparation
from decoct.data.preparation import Preparation
from decoct.data.source import Raw, Source
from decoct.options import Options


def fit_preparation(source: Source, training: np.ndarray, options: Options, rng: np.random.Generator) -> Preparation:
    """Ranges and the lists of categories come from all rows; scales from the `training` rows alone."""
    if not isinstance(source, ArraySource):
        from decoct.data.tables.planning import fit_table
        from decoct.data.tables.table_source import TableSource

        assert isinstance(source, TableSource)
        return fit_table(source, training, options.scale, rng)
    if source.summary.kind == "images" and options.scale != "columns":
        return ImagePreparation.fit(source)
    kind = FoldedPreparation if source.summary.sparse and source.roles.width > FOLDED_WIDTH else ArrayPreparation
    return kind.fit(source, training, options.scale, rng)


def fit_coder(preparation: Preparation, real: Raw) -> Coder:
    """For a table or an array of columns, which has these `real` rows."""
    if isinstance(preparation, ArrayPreparation):
        return ArrayCoder(preparation)
    from decoct.data.tables.table_coder import TableCoder
    from decoct.data.tables.table_preparation import TablePreparation

    assert isinstance(preparation, TablePreparation)
    return TableCoder(preparation, real)


def load_preparation(saved: dict[str, Any]) -> Preparation:
    """The inverse of `Preparation.to_json`."""
    if saved["kind"] == "table":
        from decoct.data.tables.table_preparation import TablePreparation

        return TablePreparation.from_json(saved)
    if saved["kind"] == "images":
        return ImagePreparation.from_json(saved)
    return (FoldedPreparation if saved["kind"] == "folded" else ArrayPreparation).from_json(saved)
