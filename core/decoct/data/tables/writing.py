"""A decoded table as CSV, for spreadsheets, and as Parquet, which is exact."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

# A spreadsheet runs a cell that starts with one of these signs, even after spaces. A signed number is harmless.
FORMULA = re.compile(r"[\t\r]|\s*(?![+-][0-9]*\.?[0-9]+\Z)[=+\-@\uff1d\uff0b\uff0d\uff20]")


def write_table(frame: pd.DataFrame, folder: Path) -> None:
    frame = frame.reset_index(drop=True)
    exact = frame.rename(columns=str)
    # Parquet's own names are text, and its own categories too.
    exact.attrs = {"names": frame.columns.tolist(), "categories": exact.select_dtypes("category").columns.tolist()}
    exact.to_parquet(folder / "decoded.parquet", index=False)
    safe = {
        _as_text(key): series.astype(object).map(_as_text) if series.dtype.kind in "OU" else series
        for key, series in frame.items()
    }
    text = pd.concat(safe, axis=1).to_csv(index=False, lineterminator="\r\n")
    # Without the byte-order mark, Excel takes UTF-8 for the local code page.
    (folder / "decoded.csv").write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def read_table(folder: Path) -> pd.DataFrame:
    frame = pd.read_parquet(folder / "decoded.parquet")
    kept, frame.attrs = frame.attrs, {}
    frame = frame.astype(dict.fromkeys(kept.get("categories", []), "category"))
    return frame.set_axis(kept.get("names", frame.columns), axis=1)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
