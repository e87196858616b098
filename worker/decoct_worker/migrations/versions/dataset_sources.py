"""Datasets that stay in a bucket."""

from alembic import op
from sqlalchemy import JSON, Column

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("datasets", Column("source", JSON))
