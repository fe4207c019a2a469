"""What can be foreseen of a fork with no call to the cloud: what it removes."""

from collections.abc import Iterator

from trueup.catalog import Catalog
from trueup.manifests.objects import Desired, Key
from trueup.plan.changes import Action, Change, Plan, dangerous_first
from trueup.plan.ledger import Phase
from trueup.plan.removals import deletion_warnings
from trueup.reconcile.planner import Before

_UNLESS = "unless it is only renamed"


def outline(catalog: Catalog, before: Before, base: Desired, own: Desired) -> tuple[Plan, frozenset[Key]]:
    """The worst that can come of it, and the resources that it removes itself."""
    ledger = before.ledger
    removed = {key: it for key, it in base.resources.items() if key not in own.resources}
    # Offline, a render has only the resources that come first.
    gone = base.instances.keys() - own.instances.keys()
    removed |= {
        key: it for key, it in before.desired.resources.items() if it.composed and it.composed.root in gone
    }

    changes = []
    for key, manifest in removed.items():
        record = ledger.managed(key)
        if kept := manifest.refuses_deletion:
            changes.append(
                Change.of(Action.ORPHAN, manifest, f"removed from Git, {_UNLESS}, and kept: {kept}")
            )
        else:
            warnings = deletion_warnings(catalog, record, ledger) if record else ()
            reason = f"removed from Git, {_UNLESS}, and its manifest asked for deletion"
            changes.append(Change.of(Action.DELETE, manifest, reason, warnings=warnings))
    # A trailer, or the removal of a Usage, may set these going.
    for record in ledger:
        if record.phase is Phase.LEAVING and record.departure and record.key not in own.resources:
            warnings = deletion_warnings(catalog, record, ledger)
            changes.append(
                Change.of(Action.DELETE, record.manifest, record.departure.note, warnings=warnings)
            )
    plan = Plan(commit=own.commit, changes=dangerous_first(changes), notes=tuple(_unrendered(own)))
    return plan, frozenset(removed)


def _unrendered(desired: Desired) -> Iterator[str]:
    return (f"{key} is not checked: {it.trouble}" for key, it in desired.instances.items() if it.trouble)
