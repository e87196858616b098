"""A decoded table as CSV, for spreadsheets, and as Parquet, which is exact."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

METADATA_KEY = b"decoct"
# A spreadsheet runs a cell that starts with one of these signs, even after spaces. A signed number is harmless.
FORMULA = re.compile(r"[\t\r]|\s*(?![+-][0-9]*\.?[0-9]+\Z)[=+\-@\uff1d\uff0b\uff0d\uff20]")


def parquet_bytes(frame: pd.DataFrame) -> bytes:
    named = frame.rename(columns=str)
    # Parquet's own names are text, and its own categories too.
    extras = {"names": frame.columns.tolist(), "categories": named.select_dtypes("category").columns.tolist()}
    table = pa.Table.from_pandas(named, preserve_index=False)
    metadata = table.schema.metadata | {METADATA_KEY: json.dumps(extras)}
    file = pa.BufferOutputStream()
    pq.write_table(table.replace_schema_metadata(metadata), file)
    return file.getvalue().to_pybytes()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    named = frame.rename(columns=str)
    words = [str(name) for name, dtype in named.dtypes.items() if dtype.kind in "OU"]
    named[words] = named[words].astype(object).map(_as_text)
    text = named.to_csv(index=False, header=list(map(_as_text, named.columns)), lineterminator="\r\n")
    # Without the byte-order mark, Excel takes UTF-8 for the local code page.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def read_table(folder: Path) -> pd.DataFrame:
    with pq.ParquetFile(folder / "decoded.parquet") as file:
        table = file.read()
    extras = json.loads(table.schema.metadata[METADATA_KEY])
    return table.to_pandas().astype(dict.fromkeys(extras["categories"], "category")).set_axis(extras["names"], axis=1)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
