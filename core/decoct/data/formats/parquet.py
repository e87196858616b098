"""Parquet files, read a batch at a time."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from decoct.data.formats.archives import is_machine_fault
from decoct.data.formats.parts import Part, join_parts
from decoct.data.formats.pictures.column import table_of
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.tables.store import BATCH_CELLS, batch_rows
from decoct.data.tables.table import Batches, Table
from decoct.errors import InputError
from decoct.options import ReadOptions

PANDAS_INDEX = re.compile(r"__index_level_\d+__")
READ_BUFFER_BYTES = 2**16  # for each column. Without a buffer, a whole row group is read at once.


def read(path: Path, options: ReadOptions, limits: Limits, like: Preparation | None) -> Table:
    return table_of(_batches(path, limits), options, limits, like)


def read_parts(parts: list[Part], options: ReadOptions, limits: Limits, like: Preparation | None) -> Table:
    joined = join_parts(parts, lambda path: Batches(_batches(path, limits), typed=True), options)
    return table_of(joined.batches, options, limits, like)


def _batches(path: Path, limits: Limits) -> Iterator[pa.RecordBatch]:
    try:
        with path.open("rb") as stream, pq.ParquetFile(stream, buffer_size=READ_BUFFER_BYTES, pre_buffer=False) as file:
            metadata = file.metadata
            limits.check("rows", metadata.num_rows, "The file")
            limits.check("columns", metadata.num_columns, "The file")
            groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
            values = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
            # Repeated values pack into nearly nothing, so their number says more than their stated size.
            size = max(4 * values, sum(group.total_byte_size for group in groups))
            limits.check("unpacked_bytes", size, "The file")
            names = [name for name in file.schema_arrow.names if not PANDAS_INDEX.fullmatch(name)]
            step = batch_rows(min(size // 4 // max(metadata.num_rows, 1), BATCH_CELLS))
            for batch in file.iter_batches(step):
                kept = batch.drop_columns([name for name in batch.schema.names if name not in names])
                kept.validate(full=True)
                yield kept
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError, UnicodeError) as error:
        if is_machine_fault(error):
            raise
        raise InputError(f"The file is not a readable Parquet file: {str(error).strip()}") from None
