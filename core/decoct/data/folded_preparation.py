"""Wide sparse rows to a bounded number of dense columns, at a cost that follows their non-zeros."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from decoct.data.array_preparation import ArrayPreparation
from decoct.data.array_source import ArraySource, Matrix
from decoct.data.arrays import FOLDED_WIDTH, dense, require_finite
from decoct.data.limits import Limits
from decoct.data.source import Raw
from decoct.options import Options

FOLDS = 512


@dataclass(kw_only=True)
class FoldedPreparation(ArrayPreparation):
    """The most used columns are kept. Each of the others is added to one of a few folds, with a sign of its own.

    The folds keep the distances between rows, so every figure still counts all the columns. Their valid range is 0
    alone: a decoded row is empty in the columns that were folded.
    """

    kept: np.ndarray  # rising positions among the data's columns

    @classmethod
    def fit(cls, source: ArraySource, training: np.ndarray, mode: str, rng: np.random.Generator) -> Self:
        x, label, ignore = source.matrix.x, source.roles.label, source.roles.ignore
        columns = np.delete(np.arange(x.shape[1]), [*label, *ignore])
        x = x[:, columns] if label or ignore else x
        require_finite(x, columns=columns)
        x = x if source.kept is None else x[source.kept]
        uses = np.bincount(x[training].nonzero()[1], minlength=len(columns))
        kept = np.sort(np.argsort(-uses, kind="stable")[: FOLDED_WIDTH - FOLDS])
        folded = Matrix(x @ folding(kept, len(columns)))
        limits = Limits(rows=source.rows)
        plain = ArrayPreparation.fit(
            ArraySource(folded, Options(method="bdc"), limits, None, None), training, mode, rng
        )
        plain.low[len(kept) :] = plain.high[len(kept) :] = 0
        note = (
            f"Of the {len(columns):,} sparse columns, decoded rows fill only the {len(kept):,} most used. Those hold "
            f"{uses[kept].sum() / max(uses.sum(), 1):.0%} of the non-zeros. Scores and MMDs count all the columns."
        )
        values = {position: grid for position, grid in plain.values.items() if position < len(kept)}
        plain = replace(plain, values=values, notes=[plain.scaling.note(), note], read_options=source.read_options)
        own = {"shape": (source.summary.width,), "dtype": x.dtype, "label": label, "ignore": ignore}
        return cls(**{each.name: getattr(plain, each.name) for each in fields(plain)} | own, kept=kept)

    @cached_property
    def folding(self) -> Any:
        return folding(self.kept, len(self._columns))

    def values_of(self, raw: Raw) -> np.ndarray:
        return dense(self._data_of(raw) @ self.folding)

    def _spread(self, rows: np.ndarray) -> np.ndarray:
        whole = np.zeros((len(rows), len(self._columns)), self.dtype)
        whole[:, self.kept] = rows[:, : len(self.kept)]
        return whole

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"kind": "folded", "kept_steps": np.diff(self.kept, prepend=0).tolist()}

    @classmethod
    def from_json(cls, saved: dict[str, Any], **more: Any) -> Self:
        return super().from_json(saved, kept=np.cumsum(saved["kept_steps"]))


def folding(kept: np.ndarray, columns: int) -> Any:
    """The sparse map (columns, kept and then folds), with one entry in each row. Stored results rely on this hash."""
    from scipy import sparse

    hashes = np.arange(1, columns + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes = ((hashes ^ (hashes >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(33)).astype(np.int64)
    places, signs = len(kept) + hashes // 2 % FOLDS, 1.0 - 2 * (hashes % 2)
    places[kept], signs[kept] = np.arange(len(kept)), 1
    return sparse.csr_array((signs, places, np.arange(columns + 1)), (columns, len(kept) + FOLDS))
