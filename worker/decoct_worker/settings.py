"""The service's settings, each read from a `DECOCT_*` variable."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from decoct.data.buckets import Address, before_wildcards, is_address
from decoct.data.limits import Limits
from decoct.options import DEFAULT_IMAGE_MODEL, DEFAULT_TEXT_MODEL


def _split(value: Any) -> Any:
    return [each.strip() for each in value.split(",") if each.strip()] if isinstance(value, str) else value


_COMMAS = BeforeValidator(_split)


class Settings(BaseSettings):
    """docs/deployment.md describes each. Without any, everything lives in one local folder."""

    model_config = SettingsConfigDict(
        env_prefix="DECOCT_",
        env_ignore_empty=True,
        env_nested_delimiter="_",  # DECOCT_LIMIT_UPLOAD_BYTES is limit.upload_bytes
        env_nested_max_split=1,
        hide_input_in_errors=True,
        frozen=True,
    )

    data_dir: Path = Path("decoct-data")
    database_url: str | None = Field(None, pattern=r"^postgresql(\+psycopg)?://", repr=False)
    broker_url: str | None = Field(None, pattern=r"^rediss?://", repr=False)
    storage_url: str | None = Field(None, pattern=r"^(s3://|file:///)")

    api_keys: Annotated[list[SecretStr], NoDecode, _COMMAS] = []
    key_bytes: PositiveInt = 100 * 2**30
    key_jobs: PositiveInt = 100
    models: Annotated[list[str], NoDecode, _COMMAS] = [DEFAULT_IMAGE_MODEL, "microsoft/resnet-50", DEFAULT_TEXT_MODEL]
    source_prefixes: Annotated[list[str], NoDecode, _COMMAS] = []
    limit: Limits = Limits()

    cpu_workers: PositiveInt | None = None
    gpus: Annotated[list[str], NoDecode, _COMMAS] = []
    job_seconds: PositiveFloat = 6 * 3600
    job_memory_bytes: PositiveInt | None = None

    attempts: PositiveInt = 5
    lease_seconds: float = Field(30, ge=2)
    sweep_seconds: PositiveFloat = 5
    orphan_seconds: PositiveFloat = 6 * 3600  # must outlast the slowest upload to the store
    retention_seconds: PositiveFloat | None = None
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("api_keys")
    @classmethod
    def _check_keys(cls, keys: list[SecretStr]) -> list[SecretStr]:
        entries = [key.get_secret_value() for key in keys]
        if not all(re.fullmatch(r"[\w.@-]+:[!-~]{16,}", entry) for entry in entries):
            raise ValueError("should be NAME:SECRET pairs between commas, each secret at least 16 characters long")
        if len({entry.split(":", 1)[1] for entry in entries}) < len(entries):
            raise ValueError("should not hold the same secret twice")
        return keys

    @field_validator("source_prefixes")
    @classmethod
    def _check_prefixes(cls, prefixes: list[str], given: ValidationInfo) -> list[str]:
        storage = given.data.get("storage_url")
        for prefix in map(Address.parse, prefixes):
            if before_wildcards(prefix.segments) != prefix.segments:
                raise ValueError("should be plain addresses, without *, ? or [")
            if is_address(storage) and ((own := Address.parse(str(storage))).covers(prefix) or prefix.covers(own)):
                raise ValueError("should not overlap DECOCT_STORAGE_URL, or one key could read what another has stored")
        return prefixes

    @property
    def scratch_dir(self) -> Path:
        return self.data_dir / "scratch"

    @property
    def spare_dir(self) -> Path:
        return self.data_dir / "spare"

    @property
    def owners(self) -> dict[str, str]:
        """Each key's secret, with the name that owns whatever is made with it."""
        pairs = (key.get_secret_value().split(":", 1) for key in self.api_keys)
        return {secret: name for name, secret in pairs}
