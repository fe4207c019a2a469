from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, inspect

from tests.support.loading import load
from tests.support.manifests import topic
from tests.support.shared import ROOT
from trueup.manifests.objects import Desired, Key
from trueup.source.snapshot import Commit
from trueup.state import store as store_module
from trueup.state.database import FILE, Database, open_database
from trueup.state.errors import StateError
from trueup.state.format import migrate_file
from trueup.state.store import Store
from trueup.state.tables import REVISION
from trueup.state.values import Condition, Entry, Event, Occasion, Status


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store(request, tmp_path):
    location = (
        str(tmp_path / "100% state") if request.param == "sqlite" else request.getfixturevalue("database")
    )
    with closing(Store(open_database(location, create=True))) as opened:
        yield opened


def test_a_new_state_has_the_tables_that_the_migrations_make(tmp_path):
    Database(str(tmp_path), create=True).close()
    migrate_file(tmp_path / "100% migrated")
    new, migrated = (create_engine(f"sqlite:///{tmp_path / it}") for it in (FILE, "100% migrated"))
    schema = MetaData()
    schema.reflect(migrated, only=lambda name, _: name != "alembic_version")
    with new.connect() as one, migrated.connect() as other:
        context = MigrationContext.configure(one)
        assert (
            context.get_current_revision()
            == MigrationContext.configure(other).get_current_revision()
            == REVISION
        )
        assert len(schema.tables) == 12
        assert compare_metadata(context, schema) == []
        # Alembic compares neither of these.
        assert keys_in(one) == keys_in(other)


def keys_in(connection):
    schema = inspect(connection)
    return {
        name: (
            schema.get_pk_constraint(name)["constrained_columns"],
            [it["column_names"] for it in schema.get_unique_constraints(name)],
        )
        for name in schema.get_table_names()
    }


def test_a_commit_comes_back_exactly_as_it_was_stored(store):
    """If it did not, a restart would take every manifest for a new version."""
    desired = load({str(path): path.read_bytes() for path in (ROOT / "sample-repo").rglob("*.yaml")}).desired
    store.replace_desired(Desired(), desired)
    assert len(desired.resources) > 10
    assert store.desired() == desired


def test_a_transaction_that_fails_leaves_nothing(store):
    with pytest.raises(KeyboardInterrupt), store.atomically():
        store.change_settings(owner="me")
        raise KeyboardInterrupt
    assert store.settings().owner is None


@pytest.mark.parametrize("table", ["manifests", "statuses"])
def test_a_glance_does_not_pass_over_a_corrupt_row(store, table):
    desired = load({"a.yaml": topic("a").encode()}).desired
    (key,), settled = desired.resources, Condition(True, "Fine")
    store.replace_desired(Desired(), desired)
    store.put_status(key, Status(ready=settled, synced=settled, external_name="a"))
    assert list(store.glance()[0]) == [key]

    with store.atomically():
        store.database.run(f"UPDATE {table} SET body = '{{'")
    with pytest.raises(StateError, match="a row is corrupt"):
        store.glance()


def test_history_is_bounded(store, monkeypatch):
    monkeypatch.setattr(store_module, "KEPT_ENTRIES", 3)
    monkeypatch.setattr(store_module, "KEPT_EVENTS", 2)
    key = Key("g", "Kind", "", "name")
    for n in range(5):
        entry = store.add_entry(Entry(occasion=Occasion.COMMIT, time=n, commit=Commit(id=str(n))))
        store.add_event(key, Event(time=n, reason="Created", message=""), entry)
    assert [entry.commit.id for entry, _ in store.history(10)] == ["4", "3", "2"]
    assert [event.time for event in store.events(key)] == [3, 4]
