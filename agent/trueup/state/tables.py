"""The tables as all the migrations would leave them in SQLite, without the time that importing Alembic takes.

Each `body` is a frozen value as JSON; a change to one of those values needs a migration.
"""

REVISION = "1"

SCHEMA = (
    "CREATE TABLE settings (name TEXT NOT NULL PRIMARY KEY, body TEXT NOT NULL)",
    "CREATE TABLE manifests (key TEXT NOT NULL PRIMARY KEY, sort TEXT NOT NULL, body TEXT NOT NULL)",
    "CREATE TABLE declarations (key TEXT NOT NULL PRIMARY KEY, body TEXT NOT NULL)",
    "CREATE TABLE statuses (key TEXT NOT NULL PRIMARY KEY, body TEXT NOT NULL)",
    """CREATE TABLE records (
        id TEXT NOT NULL PRIMARY KEY, identity TEXT UNIQUE,
        key TEXT NOT NULL, phase TEXT NOT NULL, body TEXT NOT NULL
    )""",
    "CREATE TABLE holds (subject TEXT NOT NULL PRIMARY KEY, approved BOOLEAN NOT NULL, body TEXT NOT NULL)",
    "CREATE TABLE purges (record TEXT NOT NULL PRIMARY KEY, time FLOAT NOT NULL)",
    "CREATE TABLE notified (target TEXT NOT NULL PRIMARY KEY, body TEXT NOT NULL)",
    "CREATE TABLE history (id INTEGER NOT NULL PRIMARY KEY, body TEXT NOT NULL)",
    """CREATE TABLE events (
        id INTEGER NOT NULL PRIMARY KEY,
        key TEXT NOT NULL, entry INTEGER, time FLOAT NOT NULL, body TEXT NOT NULL
    )""",
    "CREATE INDEX events_by_key ON events (key)",
    "CREATE INDEX events_by_entry ON events (entry)",
    # Only replicas use these two.
    """CREATE TABLE changes (
        id BIGINT NOT NULL PRIMARY KEY, source TEXT NOT NULL, key TEXT NOT NULL, session INTEGER NOT NULL
    )""",
    "CREATE TABLE shares (number INTEGER NOT NULL PRIMARY KEY, epoch BIGINT NOT NULL, body TEXT NOT NULL)",
    "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)",
    f"INSERT INTO alembic_version VALUES ('{REVISION}')",
)
