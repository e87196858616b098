"""A table's record batches: the first in memory, the rest in a temporary file."""

import mmap
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa

BATCH_CELLS = 2**21  # about 16 MB: few calls per column, and little held at once
MOST_MAPPED = 32  # batches at once, since each mapping holds a file descriptor


def batch_rows(columns: int) -> int:
    return max(256, min(BATCH_CELLS // max(columns, 1), 2**17))


class BatchStore:
    """A batch in the file is mapped only while it is in use, so a pass over all of them leaves nothing resident."""

    def __init__(self, memory_bytes: int) -> None:
        self.memory_bytes, self.nbytes = memory_bytes, 0
        self.starts = [0]  # each batch's first row, and then the number of rows
        self._batches: list[pa.RecordBatch | tuple[int, int]] = []  # a batch, or its offset and length in the file
        self._file: IO[bytes] | None = None

    @property
    def rows(self) -> int:
        return self.starts[-1]

    def append(self, batch: pa.RecordBatch) -> None:
        self.starts.append(self.rows + batch.num_rows)
        self.nbytes += batch.nbytes
        if self.nbytes <= self.memory_bytes:
            self._batches.append(batch)
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the store
            weakref.finalize(self, self._file.close)
        offset = self._file.seek(-self._file.tell() % mmap.ALLOCATIONGRANULARITY, 1)
        with pa.ipc.new_stream(self._file, batch.schema) as writer:
            writer.write_batch(batch)
        self._file.flush()
        self._batches.append((offset, self._file.tell() - offset))

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, number: int) -> pa.RecordBatch:
        if not isinstance(batch := self._batches[number], tuple):
            return batch
        assert self._file is not None
        mapped = mmap.mmap(self._file.fileno(), batch[1], offset=batch[0], access=mmap.ACCESS_READ)
        return pa.ipc.open_stream(pa.py_buffer(mapped)).read_next_batch()

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return (self[number] for number in range(len(self)))

    def take(self, index: slice | np.ndarray) -> pa.Table:
        """The rows at `index`, in its order. All batches must share a schema."""
        if isinstance(index, slice):
            start, stop, step = index.indices(self.rows)
            first, last = np.searchsorted(self.starts, [start, stop - 1], side="right") - 1
            if step == 1 and start < stop and last - first < MOST_MAPPED:
                covering = pa.Table.from_batches([self[number] for number in range(first, last + 1)])
                return covering.slice(start - self.starts[first], stop - start)
            index = np.arange(start, stop, step)
        order = np.argsort(index, kind="stable")
        groups = np.split(index[order], np.searchsorted(index[order], self.starts[1:-1]))
        parts = [_copy(self[number], rows - self.starts[number]) for number, rows in enumerate(groups) if len(rows)]
        table = pa.Table.from_batches(parts or [self[0].slice(0, 0)])
        return table if (np.diff(order) > 0).all() else table.take(np.argsort(order))

    def columns(self, positions: Sequence[int]) -> pa.Table:
        """All rows of a few columns."""
        return pa.Table.from_batches(_copy(batch.select(positions), np.arange(len(batch))) for batch in self)


def _copy(batch: pa.RecordBatch, rows: np.ndarray) -> pa.RecordBatch:
    """`rows` of `batch`, sharing no memory with it. `take` alone would share the dictionaries."""
    batch = batch.take(rows)
    for position, kind in enumerate(batch.schema.types):
        if pa.types.is_dictionary(kind):
            column = batch[position]
            own = pa.DictionaryArray.from_arrays(column.indices, pa.concat_arrays([column.dictionary]), safe=False)
            batch = batch.set_column(position, batch.schema.field(position), own)
    return batch
