"""Decides what becomes of each of a table's columns."""

import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from decoct.data.roles import listed
from decoct.data.scaling import Scaling, scale_rows
from decoct.data.tables import cells
from decoct.data.tables.columns import CategoryColumn, Column, FlagColumn, NumberColumn, describe_column
from decoct.data.tables.profile import MOST_ONE_HOT, Profile
from decoct.data.tables.table_preparation import Plan, TablePreparation
from decoct.data.tables.table_source import TableSource
from decoct.errors import InputError
from decoct.options import Kind

UNUSED = {
    "identifier": "Identifiers, which do not steer the result and are empty in synthetic rows: {}. kinds can keep one.",
    "text": "Free text, which is empty in synthetic rows, and steers the result only as the text option: {}.",
    "constant": "Constant columns, which keep their value: {}.",
    "empty": "Empty columns: {}.",
}


def fit_table(source: TableSource, training: np.ndarray, mode: str, rng: np.random.Generator) -> TablePreparation:
    table, roles, options = source.table, source.roles, source.read_options
    names = [each.name for each in table.profiles]
    sample = table.store.take(source.positions(scale_rows(training, len(names), rng)))
    columns: list[Column] = []
    features: list[Column] = []
    unused: dict[str, list[str]] = {}
    for position, profile in enumerate(table.profiles):
        if position in roles.ignore:
            continue
        is_label, is_text = position in roles.label, position == roles.text
        if is_text and not cells.is_text(profile.type):
            raise InputError(f"text={profile.name!r} names a column that holds no text. Choose another.")
        # A label of whole numbers may look like an identifier, and still needs its range.
        blank = profile.is_categorical if is_label else is_text or profile.kind in ("identifier", "text", "empty")
        columns.append(_fit_column(source, profile, sample[position].combine_chunks(), blank=blank))
        if not is_label and not is_text:
            if profile.kind in UNUSED:
                unused.setdefault(profile.kind, []).append(profile.name)
            else:
                features.append(columns[-1])
    notes = [UNUSED[kind].format(listed(each)) for kind, each in unused.items()]
    if not features and roles.text is None:
        raise InputError(f"No column is left to distil. {' '.join(notes)}")

    numbers = [column for column in features if isinstance(column, NumberColumn)]
    values = np.array([each.read(sample[each.name].combine_chunks(), options) for each in numbers])
    low, high = (np.array([getattr(column, end) for column in numbers]) for end in ("low", "high"))
    scaling = Scaling.fit(values.reshape(len(numbers), len(sample)).T, low, high, mode)
    labels = source.added_labels or [names[position] for position in roles.label]
    flags = dict(zip(labels, source.flag_spellings, strict=False))
    plan = Plan(
        columns=[
            _as_flag(each, flags[each.name]) if each.name in flags else each
            for each in [*columns, *_added_labels(source)]
        ],
        input_names=names,
        features=[column.name for column in features],
        labels=labels,
        text=None if roles.text is None else names[roles.text],
        scaling=scaling.to_json(),
        notes=[*notes, *_notes_on(features), *_notes_on_labels(source), *([scaling.note()] if numbers else [])],
        read_options=options.model_copy(update={"kinds": _codes(features) | (options.kinds or {}) or None}),
    )
    return TablePreparation(plan)


def _fit_column(source: TableSource, profile: Profile, sample: pa.Array, *, blank: bool) -> Column:
    table = source.table
    shared = describe_column(profile, table.keys.get(profile.name, profile.name), table.dtypes.get(profile.name))
    if blank:
        return Column(**shared)
    if profile.is_categorical:
        category = CategoryColumn(**shared)
        category.fit(profile)
        return category
    number = NumberColumn(**shared, unit=table.units.get(profile.name))
    number.fit(profile, sample, source.read_options)
    return number


def _as_flag(column: Column, spellings: list[Any]) -> FlagColumn:
    if not cells.is_text(column.arrow_type):  # beside a column of words, its numbers were spelt as text too
        spellings = pa.array([0, 1]).cast(column.arrow_type).to_pylist()
    return FlagColumn(**column.model_dump(include=set(Column.model_fields) - {"form"}), spellings=spellings)


def _added_labels(source: TableSource) -> list[Column]:
    """Columns for labels that were given apart from the table."""
    if not source.added_labels or source.spelt_labels is None:
        return []
    columns = []
    for name, labels in zip(source.added_labels, source.spelt_labels.reshape(source.rows, -1).T, strict=True):
        ((_, values),) = cells.simplify(name, pa.array(labels[:1] if labels.dtype.kind == "U" else labels))
        profile = Profile(name, values.type)
        profile.add(values)
        columns.append(_fit_column(source, profile, values[: 2**16], blank=profile.is_categorical))
    return columns


def _notes_on(features: list[Column]) -> list[str]:
    gapped = [each.name for each in features if isinstance(each, NumberColumn) and each.has_gaps]
    pooled = [each.name for each in features if isinstance(each, CategoryColumn) and each.pooled is not None]
    twins = [each.name for each in features if isinstance(each, CategoryColumn) and _twins(each.values)]
    return [
        note.format(listed(names))
        for note, names in (
            ("Numbers with empty cells, which got a flag: {}.", gapped),
            (f"Columns whose rarer categories share a pool, beside the {MOST_ONE_HOT - 1} commonest: {{}}.", pooled),
            ("Columns whose categories differ only in case, spaces or a full stop, and were kept apart: {}.", twins),
        )
        if names
    ]


def _notes_on_labels(source: TableSource) -> list[str]:
    if (
        source.labels is None
        or source.labels.dtype.kind != "U"
        or not (twins := _twins(np.unique(source.labels).tolist()))
    ):
        return []
    return [
        f"These labels differ only in case, spaces or a full stop, and were kept as separate classes: {listed(twins)}."
    ]


def _twins(values: list[Any]) -> list[str]:
    words = [each for each in values if isinstance(each, str) and len(each) > 1]
    folded = [unicodedata.normalize("NFKC", each).casefold().strip(" .") for each in words]
    counts = Counter(folded)
    return [word for word, key in zip(words, folded, strict=True) if counts[key] > 1]


def _codes(features: list[Column]) -> dict[str, Kind]:
    """Categories of text that another file, with only some of their values, could pass off as numbers or dates."""
    words = (each for each in features if isinstance(each, CategoryColumn) and cells.is_text(each.arrow_type))
    return {
        each.name: "category"
        for each in words
        if 2 * sum(any(map(str.isdigit, value or "")) for value in each.values) >= len(each.values)
    }
