"""Moving a state from SQLite to PostgreSQL."""

from sqlalchemy import func, insert, select

from trueup.state import tables
from trueup.state.database import Database
from trueup.state.errors import StateError
from trueup.state.postgres import PostgresDatabase

_BATCH = 1000


def move_state(source: Database, target: PostgresDatabase) -> int:
    """Copy every row, all or none, and then close the source to agents. Gives the number of records."""
    source.claim()
    target.claim()
    with source.transaction(write=False) as old, target.transaction() as new:
        if any(new.scalar(select(func.count()).select_from(it)) for it in (tables.records, tables.manifests)):
            raise StateError(f"{target.where} already holds a state; nothing was moved")
        for table in tables.metadata.sorted_tables:
            new.execute(table.delete())
            for rows in old.execute(select(table)).mappings().partitions(_BATCH):
                new.execute(insert(table), [dict(row) for row in rows])
        for table in (tables.history, tables.events):
            sequence = func.pg_get_serial_sequence(table.name, "id")
            new.execute(select(func.setval(sequence, func.coalesce(func.max(table.c.id), 0) + 1, False)))
        records: int = new.execute(select(func.count()).select_from(tables.records)).scalar_one()
    source.retire(target.where)
    return records
