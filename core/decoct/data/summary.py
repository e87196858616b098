"""What was understood of a data set: an upload's answer, and all that a submission is checked against."""

from typing import Any, Literal

from pydantic import BaseModel, Field

SAMPLE_ROWS = 5
SAMPLE_COLUMNS = 200


class ColumnSummary(BaseModel):
    name: str
    kind: str  # number, integer, date, boolean, category, text, identifier, constant, empty or image
    distinct: int | None = None  # None where there are too many to count
    missing: int = 0
    width: int = 1  # numbers that it adds to a prepared row, at most
    wordy: bool = False  # whether its cells hold several words each
    unit: str | None = None  # as written beside its numbers, or in a row of units
    problem: str | None = None  # why it cannot be used as it was read. A job may still ignore it.
    settled_by: str | None = None  # the read option that removes the problem


class ImageClass(BaseModel):
    name: str | None  # None where the images have no classes
    count: int
    thumbnails: list[str]  # JPEG files in base64


class Summary(BaseModel):
    kind: Literal["array", "images", "table"]
    rows: int
    shape: list[int]  # rows first
    width: int  # numbers per prepared row; for a table an upper bound, since any column may become the label
    sparse: bool = False  # whether only its non-zeros are held
    labelled: bool = False  # whether the file brings labels without the `label` option
    classes: int | None = None  # how many distinct values those labels have, unless they are fractional numbers
    columns: list[ColumnSummary] = []
    sample: list[list[Any]] = []
    notes: list[str] = []
    gallery: list[ImageClass] = Field([], repr=False)  # only `describe` fills it
