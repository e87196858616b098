"""Columns in the few Arrow types that the rest of the package knows, and text cells tidied."""

import datetime
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decoct.errors import InputError
from decoct.options import ReadOptions

TEXT = pa.large_string()
CODED_TEXT = pa.dictionary(pa.int32(), TEXT)
EMPTY = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "\\N", "<NA>", "NaT")
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
# Among numbers or dates these mean "no value" too. Among words they may be categories.
EMPTY_AMONG_NUMBERS = (*"-.:\N{EN DASH}\N{EM DASH}", "--", "..", "none", "na", "n/a", "n.a.", "nan", "null", "nil")
WORD_KINDS = ("category", "text", "identifier")
LONG_LIST, MOST_PADDING = 1024, 16  # a list so long, and so many times the mean, would fill the memory with gaps
NO_BREAK_SPACES = "[\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{FIGURE SPACE}]"
PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{IDEOGRAPHIC SPACE}\N{BYTE ORDER MARK}"


def empty_spellings(options: ReadOptions) -> list[str]:
    return [*EMPTY, *SPREADSHEET_ERRORS, *options.missing_words]


def empties_in(column: str, options: ReadOptions) -> list[str]:
    """Where the user says so, words such as NA are not empty cells."""
    literal = options.kind_of(column) in WORD_KINDS or (options.missing is not None and not options.missing_words)
    return ["", *options.missing_words] if literal else empty_spellings(options)


def cleaned(batch: pa.RecordBatch, options: ReadOptions) -> pa.RecordBatch:
    """The cells of a text file or a sheet, each column `clean`."""
    names = batch.schema.names
    return pa.record_batch(
        [clean(each, empties_in(name, options)) for name, each in zip(names, batch.columns, strict=True)], names=names
    )


def is_text(kind: pa.DataType) -> bool:
    return bool(kind in (TEXT, CODED_TEXT))


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def per_value(column: pa.Array, work: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`work(column)`, done once for each distinct value if the column is dictionary-coded."""
    return work(column.dictionary).take(column.indices) if pa.types.is_dictionary(column.type) else work(column)


def joined(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # which would copy a single one


def plain(column: pa.Array) -> pa.Array:
    return per_value(column, lambda values: values)


def as_text(column: pa.Array) -> pa.Array:
    return per_value(column, lambda values: values.cast(TEXT))


def spelt_out(column: pa.Array) -> pa.Array:
    """As `as_text`, but without the zeros that end most dates and times."""
    if not pa.types.is_temporal(column.type):
        return as_text(column)
    return pc.replace_substring_regex(as_text(column), r" 00:00:00\.0+$|\.0+(Z|[+-][0-9]+)?$", r"\1")


def blank_out(column: pa.Array, where: pa.Array) -> pa.Array:
    return pc.if_else(where, pa.scalar(None, column.type), column) if where.true_count else column


def clean(column: pa.Array, empties: Sequence[str]) -> pa.Array:
    """Text without padding, in composed Unicode with plain spaces, and null where it spells an empty cell."""
    if pa.types.is_dictionary(column.type):
        values = clean(column.dictionary, empties)
        return column if values.equals(column.dictionary) else values.dictionary_encode().take(column.indices)
    if column.type != TEXT:
        return column
    if pc.string_is_ascii(column).false_count:
        column = pa.array(column.to_pandas().str.normalize("NFC"), TEXT)  # Arrow's own NFC leaves accents apart
        column = pc.replace_substring_regex(column, NO_BREAK_SPACES, " ")
        empties = [re.sub(NO_BREAK_SPACES, " ", each) for each in empties]
    column = pc.utf8_trim(column, PADDING)
    return blank_out(column, pc.is_in(column, pa.array(empties, TEXT)))


def from_python(values: Sequence[Any]) -> pa.Array:
    """Python objects as a column. A mixture of types becomes text, from which the column's type is inferred later."""
    kinds = set(map(type, values))
    if any(
        hasattr(kind, "tolist") and hasattr(kind, "__len__") and not issubclass(kind, str | bytes) for kind in kinds
    ):
        with suppress(pa.ArrowException, TypeError):
            return pa.array(values, from_pandas=True)
        # Arrow takes no tensors, no arrays of several dimensions, and no arrays of different types.
        return from_python([each.tolist() if hasattr(each, "tolist") else each for each in values])
    # Arrow would cut the times off where they are mixed with plain dates, and keep a UUID as bytes.
    mixed_dates = datetime.date in kinds and any(issubclass(kind, datetime.datetime) for kind in kinds)
    if not mixed_dates and UUID not in kinds:
        with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
            return pa.array(values, from_pandas=True)
    return pa.array([None if each is None else str(each).encode(errors="replace") for each in values], TEXT)


def simplify(name: str, column: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """`column` as null, boolean, number, time, text or category columns. Records and vectors give several."""
    kind, types = column.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        yield from simplify(name, column.storage)
    elif types.is_struct(kind):
        for field, part in zip(kind, column.flatten(), strict=True):
            yield from simplify(f"{name}.{field.name}", part)
    elif _is_vector(kind):
        yield from _elements(name, column)
    elif types.is_dictionary(kind):
        values = _simple(column.dictionary)
        if values.type != TEXT and not is_number(values.type):
            yield name, values.take(column.indices)
        else:
            yield name, pa.DictionaryArray.from_arrays(column.indices.cast(pa.int32()), values, safe=False)
    else:
        yield name, _simple(column)


def _is_vector(kind: pa.DataType) -> bool:
    """A list of numbers, or of such lists."""
    if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    inner = kind.value_type
    return is_number(inner) or pa.types.is_decimal(inner) or inner in (pa.bool_(), pa.null()) or _is_vector(inner)


def _elements(name: str, vectors: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """A column for each place in the longest vector. The shorter ones have empty cells."""
    lengths = pc.list_value_length(vectors).fill_null(0).to_numpy().astype(np.int64)
    values, starts, longest = vectors.flatten(), lengths.cumsum() - lengths, int(lengths.max(initial=0))
    if longest > LONG_LIST and longest > MOST_PADDING * lengths[lengths > 0].mean():
        raise InputError(
            f"Column {name!r} holds lists of very different lengths, up to {longest:,}. Cut them to one, or drop it."
        )
    if not longest:
        yield name, pa.nulls(len(vectors))
    for place in range(longest):
        yield from simplify(f"{name}[{place}]", values.take(pa.array(starts + place, mask=lengths <= place)))


def vector_of(name: str) -> str:
    """The name of the vector that a column is part of, or else its own."""
    return re.sub(r"(\[[0-9]+\])+$", "", name)


def _simple(column: pa.Array) -> pa.Array:
    kind, types = column.type, pa.types
    if types.is_float16(kind) or types.is_decimal(kind):
        return _simple(column.cast(pa.float32() if types.is_float16(kind) else pa.float64()))
    if types.is_floating(kind):
        return blank_out(column, pc.is_nan(column))
    if types.is_date(kind) or (types.is_timestamp(kind) and kind.unit != "ns"):
        return column.cast(pa.timestamp("us", getattr(kind, "tz", None)))
    if types.is_time(kind):
        return column.cast(pa.time64("us"), safe=False)
    if types.is_duration(kind) and kind.unit != "ns":
        return column.cast(pa.duration("us"))
    if is_number(kind) or kind in (pa.null(), pa.bool_()) or types.is_timestamp(kind) or types.is_duration(kind):
        return column
    try:
        return column.cast(TEXT)
    except pa.ArrowNotImplementedError:  # lists and maps
        return pa.array([None if each is None else str(each) for each in column.to_pylist()], TEXT)
    except pa.ArrowInvalid:  # bytes that are not text
        return pa.nulls(len(column))


def ticks(column: pa.Array) -> pa.Array:
    """A column of times as whole numbers of its unit. Other columns are left as they are."""
    return column.view(pa.int64()) if pa.types.is_temporal(column.type) else column


def mask(column: pa.Array) -> np.ndarray:
    """A boolean column as an array, with False for null."""
    return column.fill_null(False).to_numpy(zero_copy_only=False)


def default_name(position: int) -> str:
    return f"column_{position}"


def distinct_names(names: Sequence[str]) -> list[str]:
    """`names`, with one made up for each that is blank or repeats an earlier one."""
    result: dict[str, None] = {}
    for position, given in enumerate(names):
        name = given or default_name(position)
        while name in result:
            name = f"{name}_{position}"
        result[name] = None
    return list(result)
