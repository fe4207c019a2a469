"""The first tables."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    def body() -> Column[str]:
        return Column("body", Text, nullable=False)

    op.create_table("settings", Column("name", Text, primary_key=True), body())
    op.create_table(
        "manifests", Column("key", Text, primary_key=True), Column("sort", Text, nullable=False), body()
    )
    op.create_table("declarations", Column("key", Text, primary_key=True), body())
    op.create_table("statuses", Column("key", Text, primary_key=True), body())
    op.create_table(
        "records",
        Column("id", Text, primary_key=True),
        Column("identity", Text, unique=True),
        Column("key", Text, nullable=False),
        Column("phase", Text, nullable=False),
        body(),
    )
    op.create_table(
        "holds",
        Column("subject", Text, primary_key=True),
        Column("approved", Boolean, nullable=False),
        body(),
    )
    op.create_table("purges", Column("record", Text, primary_key=True), Column("time", Float, nullable=False))
    op.create_table("notified", Column("target", Text, primary_key=True), body())
    op.create_table("history", Column("id", Integer, primary_key=True), body())
    op.create_table(
        "events",
        Column("id", Integer, primary_key=True),
        Column("key", Text, nullable=False),
        Column("entry", Integer),
        Column("time", Float, nullable=False),
        body(),
    )
    op.create_index("events_by_key", "events", ["key"])
    op.create_index("events_by_entry", "events", ["entry"])
    op.create_table(
        "changes",
        Column("id", BigInteger, primary_key=True),
        Column("source", Text, nullable=False),
        Column("key", Text, nullable=False),
        Column("session", Integer, nullable=False),
    )
    op.create_table(
        "shares",
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("epoch", BigInteger, nullable=False),
        body(),
    )
