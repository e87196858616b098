"""Labels given apart from the rows, as an array that `np.unique` can sort."""

from collections import Counter
from numbers import Real
from typing import Any

import numpy as np

from decoct.data.arrays import IN_MEMORY_BYTES, as_array, is_instance, require_finite
from decoct.errors import InputError

LONGEST_NAME = 200  # characters
NO_AND_YES = (("0", "1"), ("0.0", "1.0"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("off", "on"))
NO, YES = zip(*NO_AND_YES, strict=True)


def read_labels(y: Any, rows: int, *, gaps: bool) -> tuple[np.ndarray, np.ndarray]:
    """The labels of the rows that have one, and a mask of those rows.

    None is always a missing label. NaN is one in a pandas object or with `gaps`; in a plain array it is refused.
    """
    if is_instance(y, "pandas", "Series", "DataFrame", "Index", "Categorical"):
        gaps, labels = True, np.asarray(y)
        if labels.dtype == object:
            labels = np.where(np.asarray(y.isna()), np.array(None), labels)
    else:
        labels = as_array(y, "y")
        if labels.dtype.kind == "U" and not isinstance(y, np.ndarray):
            labels = np.array(y, dtype=object)  # numpy would spell a NaN among strings as "nan"
    if len(labels) != rows:
        raise InputError(f"There are {rows:,} rows but {len(labels):,} labels. Give one label for each row.")
    if labels.ndim > 2 or not labels.size:
        raise InputError(f"The labels have shape {labels.shape}. Give (rows,), or (rows, targets) for several.")

    labels = labels.reshape(rows, -1)
    present = np.ones(rows, bool)
    if labels.dtype == object:
        present = (np.not_equal(labels, np.array(None)) & (labels == labels)).all(axis=1)
    elif labels.dtype.kind == "f":
        present = ~np.isnan(labels).any(axis=1) if gaps else present
        require_finite(np.where(present[:, None], labels, 0), name="y")
    labels = _sortable(labels[present])
    if not present.all():
        labels = whole_if_possible(labels)
    return (labels[:, 0] if labels.shape[1] == 1 else labels), present


def _sortable(labels: np.ndarray) -> np.ndarray:
    if labels.dtype == object and all(isinstance(each, Real | np.bool_) for each in labels.flat):
        labels = np.array(labels.tolist()).reshape(labels.shape)
        require_finite(labels, name="y")
    if labels.dtype.kind in "buifU":
        return labels.astype(labels.dtype.newbyteorder("="), copy=False)
    if labels.dtype.kind in "cV":
        raise InputError(f"The labels hold {labels.dtype.name} values. Give real numbers, booleans or text.")
    if labels.dtype.kind == "S":
        return np.strings.decode(labels, errors="replace")
    return as_strings([str(each) for each in labels.flat], labels.size).reshape(labels.shape)


def as_strings(names: list[str], count: int) -> np.ndarray:
    """Class names as an array, unless `count` labels, each padded to the longest name, would fill the memory."""
    longest = max(names, key=len, default="")
    if len(longest) > LONGEST_NAME and 4 * len(longest) * count > IN_MEMORY_BYTES:
        raise InputError(f"The label {longest!r:.60} has {len(longest):,} characters. Choose a column of class names.")
    return np.array(names, dtype=str)


def whole_if_possible(labels: np.ndarray) -> np.ndarray:
    """Floats that are all whole, as integers."""
    whole = labels.dtype.kind == "f" and bool(
        ((labels == np.rint(labels)) & (np.abs(labels) <= np.float64(2**53))).all()
    )
    return labels.astype(np.int64) if whole else labels


def is_one_hot(labels: np.ndarray) -> bool:
    if labels.ndim != 2 or labels.dtype.kind == "U":
        return False
    return bool(((labels == 0) | (labels == 1)).all() and (labels.sum(axis=1) == 1).all())


def as_flags(labels: np.ndarray) -> np.ndarray:
    """Several labels that all say yes or no, as booleans. Any others are left as they are."""
    if labels.ndim != 2:
        return labels
    if labels.dtype.kind != "U":
        return labels.astype(bool) if ((labels == 0) | (labels == 1)).all() else labels
    words = np.unique(labels)
    folded = np.strings.lower(np.strings.strip(words))
    return np.isin(labels, words[np.isin(folded, YES)]) if np.isin(folded, NO + YES).all() else labels


def no_and_yes(spelt: np.ndarray, flags: np.ndarray) -> list[Any]:
    """A column's commonest spellings of no and of yes. One that it never uses is made to suit the other."""
    if spelt.dtype.kind != "U":
        return np.array([0, 1], spelt.dtype).tolist()
    no, yes = (Counter(spelt[flags == side].tolist()).most_common(1) for side in (False, True))
    word = (no or yes)[0][0]
    pair = next(each for each in NO_AND_YES if word.strip().lower() in each)
    made = [each.upper() if word.isupper() else each.title() if word.istitle() else each for each in pair]
    return [no[0][0] if no else made[0], yes[0][0] if yes else made[1]]


def count_classes(labels: np.ndarray | None) -> int | None:
    """How many distinct values the labels have, unless they are fractional numbers or several targets."""
    if labels is not None and is_one_hot(labels):
        return int(labels.any(axis=0).sum())
    if labels is None or labels.ndim > 1 or whole_if_possible(labels).dtype.kind == "f":
        return None
    return len(np.unique(labels))


def first_label(labels: np.ndarray) -> str:
    """For a message."""
    return f"{labels[:1].tolist()[0]!r:.60}"
