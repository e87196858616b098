"""Datasets that stay in a bucket, turns among owners, uploads in progress, and each job's worker and previous job."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, String

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("datasets", Column("source", JSON))
    op.add_column("jobs", Column("worker_id", String))
    op.add_column("jobs", Column("previous", String))
    op.create_table(
        "turns",
        Column("queue", String, primary_key=True),
        Column("owner", String, primary_key=True),
        Column("number", BigInteger, nullable=False),
    )
    op.create_table(
        "reservations",
        Column("id", String, primary_key=True),
        Column("owner", String, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("idempotency_key", String),
        Column("lease_until", Double, nullable=False),
    )
