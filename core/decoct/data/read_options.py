"""Options that settle how a file is read."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class ReadOptions(BaseModel):
    """How to read the data where it is ambiguous. What is left out is worked out from the data."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    separator: str | None = Field(
        None,
        pattern=r"^(tab|space|\\t|\t|[ !#-/:-@\[-`{-~])$",
        description="What stands between a text table's cells: one punctuation mark, tab or space.",
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, for numbers such as 1,234.")
    header: bool | None = Field(None, description="Whether a table's first row holds the column names.")
    skip_lines: int | None = Field(None, ge=0, le=10_000, description="Lines above the table, such as a title.")
    encoding: str | None = Field(None, max_length=40, description="A text file's encoding, such as cp1252.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="How to read dates such as 01/02/03.")
    missing: str | list[str] | None = Field(None, description="More spellings of an empty cell, such as unknown.")
    first_index: int | None = Field(None, ge=0, le=1, description="The number of a LIBSVM file's first feature.")
    sheet: str | None = Field(None, max_length=100, description="The name of the workbook's sheet to read.")
    image_size: int | None = Field(None, ge=4, le=4096, description="Resize image files to squares of this side.")
    scale: Literal["auto", "common", "columns"] = Field(
        "auto", description="common keeps numbers on one scale, as pixels need; columns standardises each."
    )

    def for_reading(self) -> "ReadOptions":
        """These options alone, without those that a subclass adds."""
        return ReadOptions(**{name: getattr(self, name) for name in ReadOptions.model_fields})
