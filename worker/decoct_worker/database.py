"""The connection to SQLite or PostgreSQL, and all that differs between the two."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Double, Engine, create_engine, event, func, make_url, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.functions import FunctionElement

from decoct_worker.settings import Settings
from decoct_worker.spare import draw_on_spare

WAIT_SECONDS = 20  # for a lock or a silent server, before a call fails


class Now(FunctionElement[float]):
    """The database's time in seconds since 1970: the one clock that every machine agrees on."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - julianday('1970-01-01')) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


class Database:
    """Statements commit one by one, so that a frozen worker holds no lock. `locked` groups them where needed."""

    def __init__(self, settings: Settings) -> None:
        self.embedded = settings.database_url is None
        self.engine = _postgresql(settings.database_url) if settings.database_url else _sqlite(settings)

    def session(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def locked(self, name: str) -> Iterator[Session]:
        """A transaction that no other of the same name overlaps."""
        with self.session() as session:
            if self.embedded:
                # A transaction that took its write lock later could fail at once, whatever the timeout.
                session.execute(text("BEGIN IMMEDIATE"))
            else:
                session.execute(text("BEGIN"))
                session.execute(text(f"SET LOCAL idle_in_transaction_session_timeout = '{WAIT_SECONDS}s'"))
                session.execute(select(func.pg_advisory_xact_lock(func.hashtext(name))))
            yield session
            session.commit()

    def upsert(self, table: Any) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that has `on_conflict_do_update`."""
        return sqlite.insert(table) if self.embedded else postgresql.insert(table)


def migrate(session: Session) -> None:
    """Brings the tables up to date."""
    from alembic import command, config  # needed once, and not by the processes that stay

    alembic = config.Config(attributes={"connection": session.connection()})
    alembic.set_main_option("script_location", "decoct_worker:migrations")
    command.upgrade(alembic, "head")


def _sqlite(settings: Settings) -> Engine:
    url = URL.create("sqlite", database=str(settings.data_dir / "decoct.db"))
    engine = create_engine(url, isolation_level="AUTOCOMMIT", connect_args={"timeout": WAIT_SECONDS}, max_overflow=-1)
    for moment in ("do_connect", "checkout"):
        event.listen(engine, moment, lambda *_: draw_on_spare(settings))
    # With a write-ahead log, readers never wait for a writer.
    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA journal_mode=WAL"))
    return engine


def _postgresql(url: str) -> Engine:
    return create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        isolation_level="AUTOCOMMIT",
        pool_pre_ping=True,
        connect_args={"connect_timeout": 5, "tcp_user_timeout": WAIT_SECONDS * 1000, "keepalives_idle": WAIT_SECONDS},
    )
