"""The size limits. Input past one is refused before memory is spent on it."""

from pydantic import BaseModel, ConfigDict, PositiveInt

from decoct.errors import LimitError


class Limits(BaseModel):
    """Upper bounds on a job's input."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    upload_bytes: PositiveInt = 32 * 2**30
    unpacked_bytes: PositiveInt = 64 * 2**30
    rows: PositiveInt = 100_000_000
    columns: PositiveInt = 1_000_000
    pixels: PositiveInt = 64_000_000  # per image
    m: PositiveInt = 20_000
    p: PositiveInt = 4_096

    def check(self, name: str, value: int, subject: str = "The data") -> None:
        """Raises `LimitError` if `value` is past the limit called `name`."""
        if value > (limit := getattr(self, name)):
            unit = name.replace("upload_", "").replace("_", " ")
            raise LimitError(
                f"{subject} has {value:,} {unit}, and the limit is {limit:,}. Use less, or raise the {name} limit."
            )
