"""The state's format: only a known one is opened, and an older one is brought up to date."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from trueup.state.errors import NoState, StateError
from trueup.state.tables import REVISION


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
    _migrate(sql)


def _migrate(connection: Connection) -> None:
    # Imported here, since it takes longer than all the rest of `trueup get`.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
