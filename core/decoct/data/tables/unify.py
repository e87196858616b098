"""Gives every column one type over all batches, and parses the columns of text that spell something else."""

import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.parallel import in_parallel
from decoct.data.tables import cells
from decoct.data.tables.numbers import DIGITS, PADDED, are_codes
from decoct.data.tables.parsing import Settled, parse_column, settle, stray_message
from decoct.data.tables.spellings import Spelling, infer, without_empties
from decoct.data.tables.store import BatchStore
from decoct.options import ReadOptions

VALUES_SEEN = 4096  # distinct values that decide a column's type, drawn evenly from all batches
FEWEST_PER_BATCH = 64


def unify(
    store: BatchStore, types: dict[str, set[pa.DataType]], options: ReadOptions, *, typed: bool
) -> tuple[BatchStore, Settled]:
    """`types` holds each column's types in the batches. A batch that lacks the column counts as null."""
    known = {name: kinds - {pa.null()} for name, kinds in types.items()}
    # In a typed source, a dictionary is a column that its owner declared to be categories.
    texts = [
        name for name, kinds in known.items() if _is_textual(kinds) and not (typed and kinds == {cells.CODED_TEXT})
    ]
    samples = _distinct_samples(store, texts, options)
    spellings = {name: each for name in texts if (each := infer(name, samples[name], options, typed=typed))}
    fractions = any(pa.types.is_floating(kind) for kinds in known.values() for kind in kinds)
    settled = settle(spellings, samples, options, "." if fractions else None)
    spellings = settled.spellings
    for name in texts:
        # The batches that passed for numbers no longer tell 250.10 from 250.1.
        if pa.float64() in known[name] and not options.kind_of(name) and are_codes(samples[name]):
            for code in _padded(samples[name]).to_pylist():
                settled.problems[name] = _codes_among_numbers(name, code), "kinds"

    targets = {name: _common_type(kinds) for name, kinds in known.items()}
    for name, spelling in spellings.items():
        others = {kind for kind in known[name] if _suits(kind, spelling)}
        targets[name] = _common_type(others | {spelling.parse(without_empties(samples[name], options)).type})
    if spellings or any(kinds != {targets[name]} for name, kinds in types.items()):
        store = _rewritten(store, targets, settled, options)
    return store, settled


def _is_textual(kinds: set[pa.DataType]) -> bool:
    return cells.is_text(_common_type(kinds))


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    if len(kinds) < 2:
        return next(iter(kinds), pa.null())
    if all(map(cells.is_number, kinds)):
        return pa.float64()
    if all(map(pa.types.is_timestamp, kinds)):
        return pa.timestamp("us", "UTC" if any(kind.tz for kind in kinds) else None)
    return cells.TEXT


def _suits(kind: pa.DataType, spelling: Spelling) -> bool:
    """Whether a batch that Arrow already read as `kind` needs no parsing."""
    tests = {"number": cells.is_number, "date": pa.types.is_timestamp, "boolean": pa.types.is_boolean}
    return bool(tests[spelling.kind](kind))


def _distinct_samples(store: BatchStore, names: list[str], options: ReadOptions) -> dict[str, pa.Array]:
    share = max(VALUES_SEEN // len(store), FEWEST_PER_BATCH)
    parts: dict[str, list[pa.Array]] = {name: [] for name in names}
    for number, batch in enumerate(store if names else (), 1):
        for name in parts.keys() & set(batch.schema.names):
            column = batch[name]
            if pa.types.is_dictionary(column.type):  # the last dictionary may still hold a row of totals' word
                column = column.dictionary if number < len(store) else column.dictionary.take(column.indices.unique())
            values = _spaced(_spaced(column.drop_null(), VALUES_SEEN).unique(), share).cast(cells.TEXT)
            if pa.types.is_floating(column.type):  # spelt as the file spelt it
                values = pc.replace_substring(values, ".", options.decimal or ".")
            parts[name] += [values, _padded(column)] if column.type == cells.TEXT else [values]
    return {name: pa.concat_arrays(each).unique() for name, each in parts.items()}


def _padded(texts: pa.Array) -> pa.Array:
    """The first number with a leading zero. One is enough to make codes of a column, so no sample may miss it."""
    texts = texts.filter(pc.starts_with(texts, "0"))
    return texts.filter(pc.and_(*(pc.match_substring_regex(texts, each) for each in (PADDED, DIGITS))))[:1]


def _codes_among_numbers(name: str, code: str) -> str:
    return (
        f"Column {name!r} holds numbers, but also {code!r:.60}, whose leading zero suggests a code. "
        f"Give kinds={{{name!r}: 'category'}} to keep cells as they are, or 'number'."
    )


def _spaced(values: pa.Array, most: int) -> pa.Array:
    return values[:: -(-len(values) // most)] if len(values) > most else values


def _rewritten(
    given: BatchStore, targets: dict[str, pa.DataType], settled: Settled, options: ReadOptions
) -> BatchStore:
    """Cells that do not fit are added to the `settled` problems."""
    spellings = settled.spellings

    def convert(batch: pa.RecordBatch) -> tuple[pa.RecordBatch, dict[str, tuple[int, str]]]:
        present, columns, strays = set(batch.schema.names), {}, {}
        for name, target in targets.items():
            column = batch[name] if name in present else pa.nulls(len(batch))
            if column.null_count == len(column):
                column = pa.nulls(len(column), target)
            elif name in spellings and not _suits(column.type, spellings[name]):
                column, stray = parse_column(column, spellings[name], options)
                strays.update({name: stray} if stray else {})
            if target == pa.int64() and pa.types.is_floating(column.type):
                raise _FractionsError(name)
            columns[name] = column if column.type == target else cells.plain(column).cast(target, safe=False)
        return pa.record_batch(columns), strays

    store = BatchStore(given.memory_bytes)
    try:
        for batch, strays in in_parallel(convert, given):
            for name, (row, value) in strays.items():
                message = stray_message(name, spellings[name], store.rows + row, value)
                settled.problems.setdefault(name, (message, "missing"))
            store.append(batch)
    except _FractionsError as error:
        return _rewritten(given, {**targets, str(error): pa.float64()}, settled, options)
    return store


class _FractionsError(Exception):
    """The named column, whose sample was all whole numbers, holds a fraction after all."""
