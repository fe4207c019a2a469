"""Moving a state from SQLite to PostgreSQL."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import MetaData, Table, func, insert, select

from trueup.state.database import TABLES, Database
from trueup.state.errors import StateError
from trueup.state.postgres import PostgresDatabase

_BATCH = 1000


def move_state(source: Database, target: PostgresDatabase) -> int:
    """Copy every row, all or none, and then close the source to agents. Gives the number of records."""
    source.claim()
    target.claim()
    with source.transaction(write=False), target.transaction() as new:
        if target.run("SELECT 1 FROM records UNION ALL SELECT 1 FROM manifests LIMIT 1"):
            raise StateError(f"{target.where} already holds a state; nothing was moved")
        schema = MetaData()
        schema.reflect(new, only=[name for (name,) in source.run(TABLES)])
        for table in schema.sorted_tables:
            new.execute(table.delete())
            for rows in _batches(source, table):
                new.execute(insert(table), rows)
        for name in ("history", "events"):
            sequence, last = func.pg_get_serial_sequence(name, "id"), func.max(schema.tables[name].c.id)
            new.execute(select(func.setval(sequence, func.coalesce(last, 0) + 1, False)))
        records: int = target.run("SELECT count(*) FROM records")[0][0]
    source.retire(target.where)
    return records


def _batches(source: Database, table: Table) -> Iterator[list[dict[str, Any]]]:
    names, last = table.c.keys(), -(2**63)
    query = f"SELECT rowid, {', '.join(names)} FROM {table.name} WHERE rowid > ? ORDER BY rowid LIMIT ?"
    while rows := source.run(query, last, _BATCH):
        yield [dict(zip(names, row[1:], strict=True)) for row in rows]
        last = rows[-1][0]
