"""`trueup purge`. The request goes through the state, so a running agent does it, or else we do."""

import time

import typer

from trueup.catalog import Catalog
from trueup.cli.agent import new_engine
from trueup.cli.logs import configure_logs
from trueup.cli.opening import open_state
from trueup.cli.options import Common, LogFormat, LogLevel
from trueup.cli.queries import Query
from trueup.cli.terminal import line, show, spinner
from trueup.errors import TrueupError
from trueup.plan.ledger import Ledger, Phase, Record
from trueup.plan.removals import deletion_warnings
from trueup.reconcile.engine import Options
from trueup.reconcile.runner import Runner
from trueup.spelling import did_you_mean, listing
from trueup.state.errors import StateInUse
from trueup.state.store import Store
from trueup.views.items import Item, resources


def purge_orphan(
    common: Common, query: Query, cloud_id: str | None, *, ask: bool, timeout: float, allow_code: bool
) -> None:
    if query.name is None:
        raise typer.BadParameter("give KIND/NAME, as in bucket/logs")
    with open_state(common) as store:
        item, record = _find(store, query, cloud_id)
        place = record.place
        where = ", ".join(filter(None, [item.cloud_id, place.account, place.region]))
        warnings = deletion_warnings(Catalog.installed(), record, Ledger(store.records()))
        lines = [line((f"This deletes {item.key} ({where}) from the cloud.", "bold"))]
        lines.append(
            line(f"No manifest wants it as of {store.settings().commit[:12]}, the last commit applied.")
        )
        show([*lines, *(line((f"  warning: {it}", "red")) for it in warnings)], stderr=True)
        if (
            ask
            and typer.prompt(f"Type its name, {item.key.name}, to go on", err=True).strip() != item.key.name
        ):
            raise TrueupError("that is not its name, so nothing was deleted")

        store.put_purge(record.id, time.time())
        try:
            with spinner(f"deleting {item.key}"):
                options = Options(once=True, allow_code=allow_code)
                left = _see_through(store, common, options, record.id, time.monotonic() + timeout)
        finally:
            store.drop_purge(record.id)

    if left is None:
        show([line(f"Purged {item.key}.")])
    elif left.phase is Phase.MANAGED:
        raise TrueupError(f"{item.key} is no longer an orphan: Git wants it again, as {left.key}")
    elif left.phase is Phase.ORPHANED and left.departure:
        raise TrueupError(f"{item.key} was {left.departure.note}")
    else:
        raise TrueupError(
            f"the cloud has not yet confirmed that {item.key} is gone; the agent will go on with it"
        )


def _find(store: Store, query: Query, cloud_id: str | None) -> tuple[Item, Record]:
    items = list(resources(store.everything()))
    orphans = [(it, it.record) for it in items if it.record and (it.is_orphan or it.record.purging)]
    found = [
        (it, record)
        for it, record in orphans
        if query.matches(it.key) and cloud_id in (None, it.cloud_id, record.id)
    ]
    if len(found) > 1:
        options = listing((f"{record.id} ({record.place.identity})" for _, record in found), 20)
        raise TrueupError(f"several orphans are called {query}; give one of these to --cloud-id: {options}")
    if found:
        return found[0]

    for item in items:
        if not item.is_orphan and (query.matches(item.key) or query.name == item.cloud_id):
            raise TrueupError(
                f"{query} is not an orphan: it is managed as {item.key}, so it cannot be purged"
            )
    hint = did_you_mean(str(query), [f"{it.key.kind}/{it.key.name}" for it, _ in orphans])
    raise TrueupError(f"{query} is not an orphan, or no longer one{hint or '; see `trueup get orphans`'}")


def _see_through(
    store: Store, common: Common, options: Options, record_id: str, deadline: float
) -> Record | None:
    """The record as it is left; None once the resource is gone."""
    while time.monotonic() < deadline:
        try:
            store.database.claim()
        except StateInUse:
            with store.atomically(write=False):
                record, asked = store.record(record_id), record_id in store.purges()
            if not asked and not (record and record.purging):
                return record
            time.sleep(0.2)
        else:
            _stand_in(store, common, options, deadline)
            return store.record(record_id)

    if record_id in store.purges():
        raise TrueupError("the agent did not take up the purge in time, so nothing was deleted")
    return store.record(record_id)


def _stand_in(store: Store, common: Common, options: Options, deadline: float) -> None:
    masker = configure_logs(LogFormat.AUTO, LogLevel.ERROR)
    runner = Runner(new_engine(store, None, common, options, masker), interval=1)
    runner.run(lambda: runner.is_idle() or time.monotonic() > deadline)
