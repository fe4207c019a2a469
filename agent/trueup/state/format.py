"""The state's format: only a known one is opened, and an older one is brought up to date."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.state.backend import Backend
from trueup.state.errors import NoState, StateError
from trueup.state.tables import REVISION

if TYPE_CHECKING:
    from sqlalchemy import Connection


def is_current(database: Backend, tables: Collection[str], *, create: bool) -> bool:
    """False if it has to be set up or migrated, and raises if it may not be."""
    rows = database.run("SELECT version_num FROM alembic_version") if "alembic_version" in tables else ()
    revision = rows[0][0] if rows else None
    if revision == REVISION:
        return True
    if tables and not (revision and revision.isdigit() and int(revision) < int(REVISION)):
        raise StateError(
            f"the state in {database.where} has the format {revision}, from a newer version of Trueup"
            f" or another program; this version reads format {REVISION}. Upgrade Trueup"
        )
    if not create:
        raise NoState(f"the state in {database.where} is not set up; start with `trueup run`")
    return False


def migrate(connection: "Connection") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")


def migrate_file(path: Path) -> None:
    """Of SQLite, all or nothing. Raises `sqlite3.Error`."""
    from sqlalchemy import URL, NullPool, create_engine
    from sqlalchemy.exc import DBAPIError

    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, poolclass=NullPool, connect_args={"timeout": 30, "isolation_level": None})
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            migrate(connection)
    except DBAPIError as error:
        raise error.orig or error from None
