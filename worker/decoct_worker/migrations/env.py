"""Alembic's entry point. `database.migrate` supplies the connection, already in a locked transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
