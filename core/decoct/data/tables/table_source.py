"""A table as a data set: its rows, and which columns are labels, text or left out."""

import hashlib
import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from decoct.data.files import Files
from decoct.data.hashing import hash_rows
from decoct.data.labels import as_flags, as_strings, count_classes, no_and_yes, read_labels, whole_if_possible
from decoct.data.preparation import Preparation
from decoct.data.roles import IDLE_KINDS, check_columns, columns_for_reuse
from decoct.data.source import Source
from decoct.data.tables import cells
from decoct.data.tables.frames import to_series
from decoct.data.tables.table import Table
from decoct.data.weights import read_weights
from decoct.errors import InputError
from decoct.options import Options

TELLING_COLUMNS = 8  # the most varied often tell all rows apart, and the others then need no pass


class TableSource(Source):
    def __init__(self, table: Table, y: Any, options: Options, files: Files | None, like: Preparation | None) -> None:
        self.table, self._files, self.name = table, files, files.name if files else None
        self.summary, self.notes, self.read_options = table.summary(), list(table.notes), table.read_options
        self.rows, self.labels, self.labels_from_column = self.summary.rows, None, y is None
        self.size_bytes = table.store.nbytes if files is None else files.size()
        self.added_labels: list[str] = []  # the columns that a separate y gets in `decoded`
        if y is not None:
            self._keep_labelled(*read_labels(y, self.rows, gaps=True), options.task)
            self.summary.labelled, self.summary.classes = True, count_classes(self.labels)
            self.added_labels = self._names_for(y)
        if like is None:
            self.roles = check_columns(self.summary, options)
        else:
            self.roles = columns_for_reuse(self.summary, options, *like.matched_columns(self.summary))
            like.check_readable(self.summary)
        for position, column in enumerate(self.summary.columns):
            unused = (
                like is not None or self.summary.kind == "images" or position in (*self.roles.ignore, self.roles.text)
            )
            if column.problem and (position in (*self.roles.label, self.roles.weight) or not unused):
                raise InputError(column.problem)
        if self.roles.label:
            self._keep_labelled(*self._label_columns(), options.task)
        self.spelt_labels = spelt = self.labels  # as they were given, also where `labels` are made booleans
        self.flag_spellings: list[list[Any]] = []  # each label's no and yes, if there are several and all say only that
        if spelt is not None and spelt.ndim > 1 and options.task != "regression":
            self.labels = flags = as_flags(spelt)
            self.flag_spellings = list(map(no_and_yes, spelt.T, flags.T)) if flags.dtype == bool else []
        self.weights = self._weights()

    def take(self, index: slice | np.ndarray) -> pd.DataFrame:
        return self.table.frame(index if self.kept is None else self.kept[index])

    def stored(self, index: np.ndarray) -> pa.RecordBatch:
        rows = self.table.store.take(self.positions(index))
        return pa.record_batch([cells.joined(each) for each in rows.columns], names=rows.column_names)

    def whole_rows(self, index: np.ndarray) -> pd.DataFrame:
        rows = self.table.store.take(self.positions(index))
        columns = {
            self.table.keys.get(name, name): to_series(rows[name].combine_chunks(), self.table.dtypes[name])
            for position, name in enumerate(rows.column_names)
            if position not in self.roles.ignore
        }
        if self.added_labels and self.spelt_labels is not None:
            labels = self.spelt_labels[index].reshape(len(index), len(self.added_labels))
            columns |= {name: pd.Series(each) for name, each in zip(self.added_labels, labels.T, strict=True)}
        return pd.DataFrame(columns)

    def sha256(self) -> str:
        if self._files is not None:
            return self._files.sha256()
        digest = hashlib.sha256(repr(self.table.store[0].schema.names).encode())
        for batch in self.table.store:
            digest.update(pd.util.hash_pandas_object(batch.to_pandas(), index=False).to_numpy().tobytes())
        digest.update(b"" if self.labels is None else self.labels.tobytes())
        return digest.hexdigest()

    def row_hashes(self) -> np.ndarray:
        columns = sorted(self._data_columns(), key=lambda at: -(self.summary.columns[at].distinct or self.rows))
        few = self._hashes(columns[:TELLING_COLUMNS])
        return self._hashes(columns) if columns[TELLING_COLUMNS:] and not np.diff(np.sort(few)).all() else few

    def column_hashes(self, position: int) -> np.ndarray:
        return self._hashes([position])

    def repeats_by_chance(self) -> bool:
        columns = (self.summary.columns[position] for position in self._data_columns())
        return math.prod((each.distinct or self.rows) + (each.missing > 0) for each in columns) < self.rows

    def _hold_only(self, index: np.ndarray) -> None:
        store, wanted = self.table.store, np.zeros(self.table.store.rows, bool)
        wanted[self.positions(index)] = True
        masks = np.split(wanted, store.starts[1:-1])
        self.table = self.table.holding(each.filter(mask) for each, mask in zip(store, masks, strict=True))
        self.summary = self.table.summary().model_copy(update=self.summary.model_dump(include={"labelled", "classes"}))
        self.spelt_labels = None if self.spelt_labels is None else self.spelt_labels[index]

    def _data_columns(self) -> list[int]:
        others = *self.roles.label, *self.roles.ignore
        data = [at for at, each in enumerate(self.summary.columns) if at not in others and each.kind not in IDLE_KINDS]
        return sorted({*data, *([] if self.roles.text is None else [self.roles.text])})

    def _hashes(self, positions: list[int]) -> np.ndarray:
        def of(batch: pa.RecordBatch) -> np.ndarray:
            by_cell = np.zeros((len(batch), len(positions) + 1), np.uint64)  # one more, since there may be none
            for at, position in enumerate(positions):
                by_cell[:, at] = _cell_hashes(batch[position])
            return hash_rows(by_cell)

        hashes = np.concatenate([of(batch) for batch in self.table.store])
        return hashes if self.kept is None else hashes[self.kept]

    def _names_for(self, y: Any) -> list[str]:
        assert self.labels is not None
        count = self.labels[0].size
        given = list(y.columns) if isinstance(y, pd.DataFrame) else [getattr(y, "name", None)]
        if len(given) != count or not all(isinstance(name, str) for name in given):
            given = ["label"] if count == 1 else [f"label_{number}" for number in range(count)]
        return cells.distinct_names([*(column.name for column in self.summary.columns), *given])[-count:]

    def _weights(self) -> np.ndarray | None:
        rows, own = self.summary.rows, self.table.weights
        if (at := self.roles.weight) is not None:
            self.notes += ["The weight column was used in place of the file's own weights."] * bool(own)
            column = cells.plain(cells.joined(self.table.store.columns([at])[0])).to_numpy(zero_copy_only=False)
            return read_weights(column, rows, self.kept, f"Weight column {self.summary.columns[at].name!r}")
        if not own:
            return None
        weights = np.ones(rows)
        weights[list(own)] = list(own.values())
        return read_weights(weights, rows, self.kept, "The file's own weight")

    def _label_columns(self) -> tuple[np.ndarray, np.ndarray]:
        table = self.table.store.columns(self.roles.label)
        present = np.logical_and.reduce([column.is_valid().to_numpy() for column in table.columns])
        columns = [_as_labels(column) for column in (table if present.all() else table.filter(present)).columns]
        labels = columns[0] if len(columns) == 1 else np.stack(columns, axis=1)
        return (labels if self.table.typed and present.all() else whole_if_possible(labels)), present


def _cell_hashes(column: pa.Array) -> np.ndarray:
    if pa.types.is_dictionary(column.type):
        return np.r_[_cell_hashes(column.dictionary), np.uint64(0)][column.indices.fill_null(-1).to_numpy()]
    present, hashes = cells.mask(column.is_valid()), np.zeros(len(column), np.uint64)
    values = cells.ticks(column).drop_null().to_numpy(zero_copy_only=False)
    hashes[present] = pd.util.hash_array(values, categorize=False) + np.uint64(1)  # pandas hashes 0 to 0
    return hashes


def _as_labels(column: pa.ChunkedArray) -> np.ndarray:
    if not len(column) or cells.is_number(column.type) or column.type == pa.bool_():
        return column.to_numpy()
    coded = cells.joined(column.dictionary_encode())
    if cells.is_number(coded.dictionary.type):
        return cells.plain(coded).to_numpy()
    return as_strings(cells.spelt_out(coded.dictionary).to_pylist(), len(column)).take(coded.indices.to_numpy())
