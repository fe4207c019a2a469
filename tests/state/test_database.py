from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.support.loading import load
from tests.support.shared import ROOT
from trueup.manifests.objects import Desired, Key
from trueup.source.snapshot import Commit
from trueup.state import store as store_module
from trueup.state import tables
from trueup.state.database import open_database
from trueup.state.format import migrate
from trueup.state.store import Store
from trueup.state.values import Entry, Event, Occasion


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store(request, tmp_path):
    location = (
        str(tmp_path / "100% state") if request.param == "sqlite" else request.getfixturevalue("database")
    )
    with closing(Store(open_database(location, create=True))) as opened:
        yield opened


@pytest.mark.parametrize("migrated", [False, True])
def test_a_new_state_and_a_migrated_one_have_the_tables_that_the_code_uses(store, migrated):
    with store.database.transaction() as sql:
        if migrated:
            tables.metadata.drop_all(sql)
            sql.exec_driver_sql("DROP TABLE alembic_version")
            migrate(sql)
        context = MigrationContext.configure(sql)
        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []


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


def test_history_is_bounded(store, monkeypatch):
    monkeypatch.setattr(store_module, "KEPT_ENTRIES", 3)
    monkeypatch.setattr(store_module, "KEPT_EVENTS", 2)
    key = Key("g", "Kind", "", "name")
    for n in range(5):
        entry = store.add_entry(Entry(occasion=Occasion.COMMIT, time=n, commit=Commit(id=str(n))))
        store.add_event(key, Event(time=n, reason="Created", message=""), entry)
    assert [entry.commit.id for entry, _ in store.history(10)] == ["4", "3", "2"]
    assert [event.time for event in store.events(key)] == [3, 4]
