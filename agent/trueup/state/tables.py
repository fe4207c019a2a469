"""The tables. Each `body` is a frozen value as JSON; a change to one of those values needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, MetaData, Table, Text

REVISION = "1"

metadata = MetaData()

settings = Table(
    "settings", metadata, Column("name", Text, primary_key=True), Column("body", Text, nullable=False)
)

manifests = Table(
    "manifests",
    metadata,
    Column("key", Text, primary_key=True),
    Column("sort", Text, nullable=False),
    Column("body", Text, nullable=False),
)

declarations = Table(
    "declarations", metadata, Column("key", Text, primary_key=True), Column("body", Text, nullable=False)
)

statuses = Table(
    "statuses", metadata, Column("key", Text, primary_key=True), Column("body", Text, nullable=False)
)

records = Table(
    "records",
    metadata,
    Column("id", Text, primary_key=True),
    Column("identity", Text, unique=True),
    Column("body", Text, nullable=False),
)

holds = Table(
    "holds",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("approved", Boolean, nullable=False),
    Column("body", Text, nullable=False),
)

purges = Table(
    "purges", metadata, Column("record", Text, primary_key=True), Column("time", Float, nullable=False)
)

notified = Table(
    "notified", metadata, Column("target", Text, primary_key=True), Column("body", Text, nullable=False)
)

history = Table(
    "history", metadata, Column("id", Integer, primary_key=True), Column("body", Text, nullable=False)
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False),
    Column("entry", Integer),
    Column("time", Float, nullable=False),
    Column("body", Text, nullable=False),
    Index("events_by_key", "key"),
    Index("events_by_entry", "entry"),
)

# Only replicas use these two.

changes = Table(
    "changes",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("source", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("session", Integer, nullable=False),
)

shares = Table(
    "shares",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("epoch", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
)
