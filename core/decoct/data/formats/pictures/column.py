"""A table with a column of image files, as Hugging Face writes it: the images, and the columns beside them."""

import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.array_source import summarise
from decoct.data.formats.extensions import PICTURES
from decoct.data.formats.pictures.album import Album
from decoct.data.formats.pictures.decoding import is_image
from decoct.data.limits import Limits
from decoct.data.preparation import Preparation
from decoct.data.roles import listed
from decoct.data.summary import ImageClass, Summary
from decoct.data.tables import cells
from decoct.data.tables.store import BatchStore
from decoct.data.tables.table import HELD_BATCH_BYTES, Batches, Table, simple_batch
from decoct.data.thumbnails import gallery_of
from decoct.errors import InputError
from decoct.options import Options, ReadOptions

TRIED_CELLS = 20  # more than one, so that a damaged image does not hide its column
NO_LABEL = -1  # in a ClassLabel column


def table_of(
    batches: Iterable[pa.RecordBatch], options: ReadOptions, limits: Limits, like: Preparation | None
) -> Table:
    """An `ImageTable` if a column holds images, or else a plain table. The batches are as their file has them."""
    rest = (batch for batch in batches if batch.num_rows)
    first = next(rest, pa.record_batch([]))
    batches = chain([first], rest)
    pictured = [] if like is not None and like.is_table else image_columns(first)
    if pictured and not wants_the_table(options, pictured[0]):
        return ImageTable(batches, pictured, options, limits, like)
    return Table(Batches((_without(batch, pictured) for batch in batches), typed=True), options, limits)


def image_columns(batch: pa.RecordBatch) -> list[str]:
    named = zip(batch.schema.names, batch.columns, strict=True)
    return [name for name, column in named if may_hold_files(column.type) and holds_images(_some_cells(column))]


def holds_images(some_cells: Iterable[Any]) -> bool:
    """For Python's values: the bytes of files, records of `bytes` and `path`, or lists of those."""
    return any(map(_is_image_cell, some_cells))


class ImageTable(Table):
    """The first of the `pictured` columns is the data. As a table it has the others, which may hold labels."""

    def __init__(
        self,
        batches: Iterable[pa.RecordBatch],
        pictured: list[str],
        options: ReadOptions,
        limits: Limits,
        like: Preparation | None,
    ) -> None:
        self._pictured, self._limits, self._stored = pictured, limits, BatchStore(HELD_BATCH_BYTES)
        super().__init__(Batches(map(self._set_images_aside, batches), typed=True), options, limits)
        self.album = Album(self._files, options, limits, like)
        others = listed([each.name for each in self.profiles if each.name != pictured[0]], 5)
        note = f"The images in column {pictured[0]!r} are the data, and no other column is: {others}."
        self.notes = [*([note] if others else []), *self.album.notes]

    def raw_rows(self) -> np.ndarray:
        return self.album.pixels()

    def summary(self) -> Summary:
        table = super().summary()
        for column in table.columns:
            if column.name in self._pictured:
                column.kind, column.missing, column.distinct = "image", 0, None
        images = summarise(self.album.shape, np.empty(0), None, self.notes, self._limits)
        return images.model_copy(update={"columns": table.columns, "sample": table.sample})

    def gallery(self) -> list[ImageClass]:
        """No label is chosen yet, so the classes are those of the likeliest column."""
        likely = [at for at, each in enumerate(self.profiles) if each.name.lower() == "label"]
        likely += [at for at, each in enumerate(self.profiles) if each.kind == "category"]
        labels = np.array(self.store.columns(likely[:1])[0].to_pylist(), object) if likely else None
        return gallery_of(self.store.rows, labels, self.album.images_at)

    def _set_images_aside(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        name = self._pictured[0]
        files = batch[name]
        if pa.types.is_struct(files.type):
            files = files.flatten()[files.type.get_field_index("bytes")]
        if pa.types.is_nested(files.type):
            raise InputError(f"Column {name!r} holds lists of images. Give each image a row of its own.")
        if files.null_count:
            row = self._stored.rows + files.is_null().index(True).as_py()
            raise InputError(
                f"Column {name!r} holds no image in row {row:,} (counted from 0). A path in a cell is never opened. "
                "Embed each file's bytes, or give the folder of images."
            )
        self._stored.append(pa.record_batch([files], names=[name]))
        self._limits.check("unpacked_bytes", self._stored.nbytes, "What was read so far")
        return _without(_with_class_names(batch), self._pictured)

    def _files(self) -> Iterator[tuple[str, IO[bytes]]]:
        for row, cell in enumerate(cell for batch in self._stored for cell in batch[0]):
            yield f"The image in row {row:,} (counted from 0)", io.BytesIO(cell.as_py())


def wants_the_table(options: ReadOptions, image_column: str) -> bool:
    """Whether the job is about the other columns."""
    if not isinstance(options, Options):
        return False
    ignored = options.ignore if isinstance(options.ignore, list) else [options.ignore]
    return options.text is not None or image_column in ignored


def may_hold_files(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return bool(kind.get_field_index("bytes") >= 0)
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return may_hold_files(kind.value_type)
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


def _some_cells(column: pa.Array) -> Iterator[Any]:
    present = np.flatnonzero(cells.mask(column.is_valid()))
    return (column[row].as_py() for row in present[:TRIED_CELLS])


def _is_image_cell(cell: Any) -> bool:
    if isinstance(cell, list | np.ndarray) and np.iterable(cell):
        return holds_images(cell[:1])
    if isinstance(cell, dict) and "bytes" in cell:
        only_named = cell["bytes"] is None and str(cell.get("path")).lower().endswith(PICTURES)
        return only_named or _is_image_cell(cell["bytes"])
    return isinstance(cell, bytes) and is_image(io.BytesIO(cell))


def _without(batch: pa.RecordBatch, pictured: list[str]) -> pa.RecordBatch:
    """In simple types. The `pictured` columns stay as empty ones, so that names and positions still hold."""
    named = zip(batch.schema.names, batch.columns, strict=True)
    return simple_batch(batch.schema.names, (pa.nulls(len(each)) if name in pictured else each for name, each in named))


def _with_class_names(batch: pa.RecordBatch) -> pa.RecordBatch:
    for name, classes in _class_names(batch.schema).items():
        if (position := batch.schema.get_field_index(name)) < 0 or not pa.types.is_integer(batch[position].type):
            continue
        codes = batch[position].cast(pa.int64(), safe=False)
        codes = cells.blank_out(codes, pc.equal(codes, NO_LABEL))
        # Two classes may share a name, as ImageNet's two cranes do.
        names = pa.array(cells.distinct_names(classes), cells.TEXT)
        try:
            batch = batch.set_column(position, name, pa.DictionaryArray.from_arrays(codes, names))
        except pa.ArrowIndexError:
            raise InputError(f"Column {name!r} has numbers beyond the {len(names):,} classes that it names.") from None
    return batch


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Of each column that the schema declares as a ClassLabel."""
    if (declared := (schema.metadata or {}).get(b"huggingface")) is None:
        return {}
    try:
        features = json.loads(declared).get("info", {}).get("features", {})
        labels = {name: each for name, each in features.items() if isinstance(each, dict)}
        return {name: [*map(str, each["names"])] for name, each in labels.items() if each.get("_type") == "ClassLabel"}
    except (ValueError, AttributeError, KeyError, TypeError):
        raise InputError("The file's `huggingface` metadata is damaged. Write the file again.") from None
