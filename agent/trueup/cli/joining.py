"""Becoming one of the replicas that share a state in PostgreSQL."""

from collections.abc import Callable

from trueup.errors import TrueupError
from trueup.reconcile.engine import Engine
from trueup.reconcile.replica import Replica
from trueup.source.snapshot import Source
from trueup.state.backend import Backend
from trueup.state.membership import Membership
from trueup.state.postgres import PostgresDatabase


def join(database: Backend, source: Source, make: Callable[[], Engine]) -> tuple[Engine, Replica]:
    assert isinstance(database, PostgresDatabase)
    membership = Membership(database)
    engine = make()
    replica = Replica(engine, membership)
    with engine.books.lock:
        _agree(engine, source, alone=membership.roll().members == 1)
    return engine, replica


def _agree(engine: Engine, source: Source, *, alone: bool) -> None:
    """With a store of its own a replica would make other passwords. One that observes would stall work."""
    store = engine.books.store
    ours = {
        "--secrets": engine.vault.fingerprint("the secret store"),
        "--repo, --branch and --path": source.origin,
        "--observe-only": str(engine.options.observe_only),
        "--allow-code": str(engine.options.allow_code),
    }
    for flags, theirs in () if alone else store.settings().agreed.items():
        if ours[flags] != theirs:
            raise TrueupError(
                f"the replicas that are running differ from this one; give them all the same {flags}"
            )
    store.change_settings(agreed=ours)
