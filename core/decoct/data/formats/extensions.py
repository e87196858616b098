"""What a file's name says of its format, and which of a folder's files are a table's parts."""

from collections import Counter
from pathlib import PurePosixPath

from decoct.data.formats.archives import is_clutter
from decoct.data.roles import listed
from decoct.errors import InputError

BINARY = {
    "numpy_files": (".npy", ".npz"),
    "parquet": (".parquet", ".pq"),
    "workbook": (".xlsx", ".xlsm"),
    "images": (".zip",),
}
TEXT_FORMATS = {  # which may also end in .gz
    "delimited": (".csv", ".tsv", ".tab"),
    "json_lines": (".jsonl", ".ndjson", ".json"),
    "arff": (".arff",),
    "libsvm": (".libsvm", ".svm", ".svmlight"),
}
IN_PARTS = ("parquet", "delimited", "json_lines")
PICTURES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".mpo",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".ppm",
    ".pgm",
    ".pbm",
)
REFUSED = {
    "is a pickle, which can run code. Save the data as .npz or Parquet": (".pkl", ".pickle", ".joblib", ".pt", ".pth"),
    "cannot be read. Save it as .xlsx or CSV": (".xls", ".xlsb", ".ods", ".numbers"),
    "cannot be read. Pack the data with zip or gzip": (".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz", ".zst"),
    "is one image. Give a zip or a folder of images": PICTURES,
}
TABLES_PER_PICTURE = 2  # an image may have a file of labels beside it, and its folder some more
VERSIONED = ("_delta_log", ".hoodie", ".metadata.json")  # Delta Lake, Hudi and Iceberg

_FORMATS = {each: module for module, extensions in (BINARY | TEXT_FORMATS).items() for each in extensions}
_REASONS = {each: reason for reason, extensions in REFUSED.items() for each in extensions}


def extension_of(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def format_of(name: str) -> str | None:
    """The module that reads a file of this name, or None if only its content can tell."""
    if reason := _REASONS.get(extension := extension_of(name)):
        raise InputError(f"A {extension} file {reason}.")
    if _FORMATS.get(extension) in BINARY and name.lower().endswith(".gz"):
        raise InputError(f"A {extension} file cannot be read gzipped. Unpack it first.")
    return _FORMATS.get(extension)


def is_part(name: str) -> bool:
    return _FORMATS.get(extension_of(name)) in IN_PARTS


def are_pictures(names: list[str]) -> bool:
    names = [name for name in names if not is_clutter(name)]
    pictures = sum(extension_of(name) in PICTURES for name in names)
    return pictures > 0 and TABLES_PER_PICTURE * pictures >= sum(map(is_part, names))


def choose_data(names: list[str]) -> tuple[list[str], list[str]]:
    """Those of `names` that hold the data, all in one format, and the others that are worth a note."""
    if log := next((name for name in names if any(each.endswith(VERSIONED) for each in name.split("/"))), None):
        raise InputError(
            f"{log!r:.120} belongs to a table with versions, whose files also hold deleted rows. Export it as Parquet."
        )
    names = [name for name in names if not is_clutter(name) and not _is_bookkeeping(name)]
    if not names:
        raise InputError("There are no files with data. Check the path.")
    extensions = {name: extension_of(name) for name in names}
    known = [name for name, each in extensions.items() if each in _FORMATS or each in _REASONS]
    # Pictures and .json files beside a table only describe it.
    ranked = [name for name in known if extensions[name] not in PICTURES]
    data = [name for name in ranked if extensions[name] != ".json"] or ranked or known
    if not data:
        [(usual, _)] = Counter(extensions.values()).most_common(1)
        data = [name for name in names if extensions[name] == usual]
    formats = {_FORMATS.get(extensions[name], extensions[name]): name for name in reversed(data)}
    if len(formats) > 1:
        examples = listed(sorted(formats.values()))
        raise InputError(f"The files are of several formats, such as {examples}. Choose one with a pattern or a list.")
    return data, sorted(set(names) - set(data))


def _is_bookkeeping(name: str) -> bool:
    """As Spark has it: _SUCCESS and _temporary/ are, but the partition _day=1/ is not. Nor is a table _a.csv."""
    *folders, file = name.split("/")
    return any(each.startswith("_") and "=" not in each for each in folders) or (file[0] == "_" and not is_part(file))
