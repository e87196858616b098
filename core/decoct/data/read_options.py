"""Options that settle how a file is read."""

from pydantic import BaseModel, ConfigDict


class ReadOptions(BaseModel):
    """How to read a file where it is ambiguous."""

    model_config = ConfigDict(extra="forbid", frozen=True)
