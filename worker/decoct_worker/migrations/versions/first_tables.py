"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, Index, String, UniqueConstraint

revision = "0001"
down_revision = None


def _required(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind) for name, kind in types.items()]


def _owned(table: str) -> list[Any]:
    return [
        Column("id", String, primary_key=True),
        *_required(owner=String, size=BigInteger, fingerprint=String, created_at=Double),
        *_optional(idempotency_key=String),
        UniqueConstraint("owner", "idempotency_key"),
        Index(f"{table}_by_owner", "owner", "id"),
    ]


def upgrade() -> None:
    op.create_table(
        "datasets", *_owned("datasets"), *_required(name=String, sha256=String, read_options=JSON, summary=JSON)
    )
    op.create_table(
        "jobs",
        *_owned("jobs"),
        *_required(dataset_id=String, options=JSON, queue=String, status=String),
        *_required(run=BigInteger, attempts=BigInteger, fraction=Double, artifacts=JSON),
        *_optional(test_dataset_id=String, encoder_from=String, lease_until=Double, stage=String),
        *_optional(diagnostics=JSON, error=JSON, started_at=Double, finished_at=Double),
        Index("jobs_by_status", "status", "id"),
        Index("jobs_by_dataset", "dataset_id", "id"),
    )
    op.create_table(
        "workers",
        Column("id", String, primary_key=True),
        *_required(host=String, device=String, memory_bytes=BigInteger, lease_until=Double),
    )
    op.create_table(
        "tallies",
        Column("metric", String, primary_key=True),
        Column("label", String, primary_key=True),
        Column("bucket", BigInteger, primary_key=True),
        *_required(count=BigInteger, seconds=Double),
    )
