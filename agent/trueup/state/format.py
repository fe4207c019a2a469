"""The state's format: only a known one is opened, and an older one is brought up to date."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from trueup.state.errors import NoState, StateError
from trueup.state.tables import REVISION, metadata


def check_format(sql: Connection, where: str, *, create: bool) -> None:
    tables, revision = inspect(sql).get_table_names(), None
    if "alembic_version" in tables:
        revision = sql.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision == REVISION:
        return
    if tables and not (revision and revision.isdigit() and int(revision) < int(REVISION)):
        raise StateError(
            f"the state in {where} has the format {revision}, from a newer version of Trueup"
            f" or another program; this version reads format {REVISION}. Upgrade Trueup"
        )
    if not create:
        raise NoState(f"the state in {where} is not set up; start with `trueup run`")
    if tables:
        migrate(sql)
    else:
        _set_up(sql)


def _set_up(sql: Connection) -> None:
    """As all the migrations would leave it, without the time that importing Alembic takes."""
    metadata.create_all(sql, checkfirst=False)
    sql.exec_driver_sql(
        "CREATE TABLE alembic_version"
        " (version_num VARCHAR(32) NOT NULL, CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num))"
    )
    sql.execute(text("INSERT INTO alembic_version VALUES (:revision)"), {"revision": REVISION})


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
