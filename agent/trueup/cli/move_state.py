"""`trueup move-state`."""

from contextlib import closing

import typer

from trueup.cli.terminal import line, show
from trueup.spelling import count
from trueup.state.database import Database, is_url
from trueup.state.moving import move_state
from trueup.state.postgres import PostgresDatabase


def move_to_postgres(folder: str, url: str) -> None:
    if is_url(folder) or not url.startswith(("postgresql://", "postgres://")):
        raise typer.BadParameter("--state must be a folder, and --to a URL that begins with postgresql://")
    with closing(Database(folder)) as source, closing(PostgresDatabase(url, create=True)) as target:
        records = move_state(source, target)
    moved = f"Moved the state, with {count(records, 'record')}, to {target.where}."
    show([line(moved), line("Give the agent that as --state, and the same --secrets as before.")])
