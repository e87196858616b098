"""Many files as one table. Folders such as year=2024 become columns, and parts whose columns disagree are refused."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from decoct.data.formats.archives import refusing_damage
from decoct.data.parallel import in_parallel
from decoct.data.roles import listed
from decoct.data.tables import cells
from decoct.data.tables.spellings import infer
from decoct.data.tables.store import batch_rows
from decoct.data.tables.table import Batches
from decoct.errors import InputError
from decoct.options import ReadOptions

SMALL_BYTES = 2**23  # parts up to this size are read side by side. A larger one has the cores to itself.
JOINED_BYTES = 2**23  # small batches are joined up to this, since every later pass pays for each batch
MOST_JOINED = 256  # batches, each of which weighs far more than its few cells
MOST_NOTES = 10
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    name: str  # below the folder or in the archive
    path: Path

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            with refusing_damage():
                yield
        except InputError as error:
            raise type(error)(f"In the part {self.name!r:.200}: {error}") from None

    def partitions(self) -> dict[str, str | None]:
        """What its folders say of its rows, as Hive and Spark write it."""
        pairs = (folder.split("=", 1) for folder in self.name.split("/")[:-1] if "=" in folder[1:])
        return {unquote(key): None if value == HIVE_NULL else unquote(value) for key, value in pairs}


def join_parts(
    parts: list[Part], read: Callable[[Path], Batches], options: ReadOptions, *, omits_gaps: bool = False
) -> Batches:
    """The batches of all parts in order. In a format that `omits_gaps`, a part may lack a column that has gaps."""

    def start(part: Part) -> tuple[Part, Batches]:
        with part.named_in_errors():
            given = read(part.path)
            batches = iter(given.batches)
            ahead = list(islice(batches, 2 if part.path.stat().st_size <= SMALL_BYTES else 0))
        return part, replace(given, batches=chain(ahead, batches))

    def batches() -> Iterator[pa.RecordBatch]:
        agreement, partitions = _Agreement(first.typed, omits_gaps), _Partitions(parts, options, typed=first.typed)
        for part, given in chain([(parts[0], first)], in_parallel(start, parts[1:])):
            columns: dict[str, _Column] = {}
            with part.named_in_errors():
                for batch in filter(len, given.batches):
                    batch = partitions.added_to(batch, part)
                    _observe(columns, batch, part)
                    yield batch
                agreement.check(part, columns)
                for name, unit in given.units.items():
                    if (usual := first.units.setdefault(name, unit)) != unit:
                        raise InputError(f"It has {name!r:.60} in {unit!r}, and others in {usual!r}. Convert it.")
            notes.extend(note for note in given.notes if len(notes) < MOST_NOTES and note not in notes)
        agreement.finish()

    notes: list[str] = []
    _, first = start(parts[0])
    return replace(first, batches=_joined(batches()), notes=notes)


def check_names(names: Collection[str], expected: Collection[str], first: Part) -> None:
    changes = {"lacks": sorted({*expected} - {*names}), "adds": sorted({*names} - {*expected})}
    if faults := [f"{verb} {listed(each)}" for verb, each in changes.items() if each]:
        raise _disagreement(f"{' and '.join(faults)}, compared with", first)


class _Partitions:
    def __init__(self, parts: list[Part], options: ReadOptions, *, typed: bool) -> None:
        texts: dict[str, set[str | None]] = {}
        for part in parts:
            for key, text in part.partitions().items():
                texts.setdefault(key, set()).add(text)
        self._values = {key: self._parsed(key, list(each), options, typed) for key, each in texts.items()}

    @staticmethod
    def _parsed(key: str, texts: list[str | None], options: ReadOptions, typed: bool) -> dict[str | None, pa.Scalar]:
        values = cells.clean(pa.array(texts, cells.TEXT), [""] if typed else cells.empties_in(key, options))
        # Beside typed columns, digits would stay text. But a folder's name has no other way to hold a number.
        spelling = infer(key, values.drop_null(), options, typed=False) if typed else None
        if spelling and spelling.kind != "date" and not spelling.unit:
            parsed = spelling.settle(".").parse(values)
            values = parsed if parsed.null_count == values.null_count else values
        return dict(zip(texts, values, strict=True))

    def added_to(self, batch: pa.RecordBatch, part: Part) -> pa.RecordBatch:
        for key, text in part.partitions().items():
            if key not in batch.schema.names:  # some writers keep it in the file too
                batch = batch.append_column(key, pa.repeat(self._values[key][text], len(batch)))
        return batch


@dataclass
class _Column:
    part: Part  # the first to have it, or to show what it holds
    holds: str | None = None
    has_gaps: bool = False


def _observe(columns: dict[str, _Column], batch: pa.RecordBatch, part: Part) -> None:
    for name, values in zip(batch.schema.names, batch.columns, strict=True):
        column = columns.setdefault(name, _Column(part))
        column.has_gaps = column.has_gaps or values.null_count > 0
        if column.holds is None and values.null_count < len(values):
            column.holds = _holding(values.type)


def _holding(kind: pa.DataType) -> str:
    """What a column of this type holds, in words. Types that can be joined without loss have the same."""
    types = pa.types
    if types.is_dictionary(kind):
        return _holding(kind.value_type)
    if types.is_struct(kind):
        return f"records of {sorted(each.name for each in kind)}"
    if types.is_nested(kind):
        return "lists"
    if cells.is_number(kind) or types.is_decimal(kind):
        return "numbers"
    return "booleans" if types.is_boolean(kind) else "times" if types.is_temporal(kind) else "text"


@dataclass
class _Agreement:
    """Compares each part's columns with those of the parts before it. Their order does not matter."""

    typed: bool
    omits_gaps: bool
    first: Part | None = None
    columns: dict[str, _Column] = field(default_factory=dict)
    lacking: dict[str, Part] = field(default_factory=dict)  # for a column, the first part without it

    def check(self, part: Part, columns: dict[str, _Column]) -> None:
        if not columns:  # a part without rows
            return
        if self.first is None:
            self.first = part
        elif self.omits_gaps:
            absent, extra = self.columns.keys() - columns.keys(), columns.keys() - self.columns.keys()
            self.lacking = dict.fromkeys(sorted(absent), part) | dict.fromkeys(sorted(extra), self.first) | self.lacking
        else:
            check_names(columns, self.columns, self.first)
        for name, column in columns.items():
            known = self.columns.setdefault(name, column)
            if self.typed and known.holds and column.holds and known.holds != column.holds:
                raise _disagreement(f"has {column.holds} in {name!r:.60}, for {known.holds} in", known.part)
            if known.holds is None:
                known.holds, known.part = column.holds, part
            known.has_gaps = known.has_gaps or column.has_gaps

    def finish(self) -> None:
        for name, part in self.lacking.items():
            if not self.columns[name].has_gaps:
                with part.named_in_errors():
                    raise _disagreement(f"lacks {name!r:.60}, which is in every row of", self.columns[name].part)


def _disagreement(fault: str, other: Part) -> InputError:
    return InputError(
        f"It {fault} {other.name!r:.200}. "
        "Give all parts the same columns, or choose those that agree with a pattern or a list."
    )


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    held: list[pa.RecordBatch] = []
    schema, rows, size = pa.schema([]), 0, 0
    for batch in batches:
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        is_full = len(held) >= MOST_JOINED or size > JOINED_BYTES or rows > batch_rows(len(schema))
        if not held or is_full or (common := _common_schema(schema, batch.schema)) is None:
            yield from [_concatenated(held, schema)] if held else []
            held, common, rows, size = [], batch.schema, len(batch), batch.get_total_buffer_size()
        held.append(batch)
        schema = common
    yield from [_concatenated(held, schema)] if held else []


def _common_schema(one: pa.Schema, other: pa.Schema) -> pa.Schema | None:
    """A schema for both, if they differ only by empty columns, or by whole numbers beside fractions."""
    if one.names != other.names or _declared(one) != _declared(other):
        return None
    if one == other:
        return one
    kinds = [{*pair} - {pa.null()} or {pa.null()} for pair in zip(one.types, other.types, strict=True)]
    if any(len(each) > 1 and each != {pa.int64(), pa.float64()} for each in kinds):
        return None
    common = (pa.float64() if len(each) > 1 else each.pop() for each in kinds)
    return pa.schema(zip(one.names, common, strict=True), one.metadata)


def _declared(schema: pa.Schema) -> dict[bytes, bytes]:
    """Metadata, such as the names of classes. What pandas writes there differs from part to part, and is not used."""
    return {key: value for key, value in (schema.metadata or {}).items() if key != b"pandas"}


def _concatenated(batches: list[pa.RecordBatch], schema: pa.Schema) -> pa.RecordBatch:
    alike = [each if each.schema == schema else each.cast(schema, safe=False) for each in batches]
    return alike[0] if len(alike) == 1 else pa.concat_batches(alike)
