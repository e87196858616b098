"""The names of a result's files, and putting them in a folder. Needs no torch, so that the client shares it."""

import json
from pathlib import Path

from decoct.errors import InputError

ARRAYS = ("points", "labels", "soft_labels", "weights", "indices")
NETWORKS = ("encoder", "decoder")
MANIFEST, BUNDLE, COMPACT = "manifest.json", "bundle.zip", "compact.zip"
PACKED = "numbers.bin"  # only inside compact.zip
ARTIFACTS = (
    *(f"{name}.npy" for name in ARRAYS),
    *(f"{name}.safetensors" for name in NETWORKS),
    *("decoded.npy", "decoded.csv", "decoded.parquet", "images.zip", "diagnostics.json", "report.html"),
    *(COMPACT, BUNDLE, MANIFEST),
)


def replace_result(staged: Path, names: list[str], folder: Path) -> None:
    """Moves a whole result from `staged` into `folder`, in place of an earlier one. Other files are left alone."""
    earlier = _files_of_earlier_result(folder)
    for each in names:
        if (folder / each).exists() and each not in earlier:
            raise InputError(f"Saving would overwrite {each}, which no earlier result wrote. Use another folder.")
    for each in names:
        (staged / each).replace(folder / each)
    for each in earlier - set(names):
        (folder / each).unlink(missing_ok=True)


def _files_of_earlier_result(folder: Path) -> set[str]:
    try:
        return {BUNDLE, MANIFEST, *json.loads((folder / MANIFEST).read_bytes())["files"]} & set(ARTIFACTS)
    except (OSError, ValueError, KeyError, TypeError):
        return set()
