"""What a commit does to the ledger before anything is read: which records leave, and which come back."""

from dataclasses import replace
from typing import Any

from trueup.catalog import AnyKind, Catalog
from trueup.manifests.objects import Desired, Managed
from trueup.manifests.resolve import as_resource
from trueup.mappings import difference
from trueup.plan.diff import leaves
from trueup.plan.ledger import Departure, Ledger, Phase, Record
from trueup.plan.removals import users_of
from trueup.sdk import get_path, with_path


def set_out(
    catalog: Catalog, ledger: Ledger, previous: Desired, desired: Desired, departure: Departure
) -> list[Record]:
    """Each record that is or was out of Git: marked as leaving, for now, unless it is restored."""
    records = [*ledger.departed(), *ledger.unwanted(desired.resources)]
    if not records:
        return []
    new = [desired.resources[key] for key in ledger.unrecorded(desired.resources)]
    # Where the cloud picks the id, only its fields tie a new name to the record, and an edit cuts that tie.
    edited = [
        was
        for it in new
        if (was := previous.resources.get(it.key)) and was != it and catalog[it.kind_id].kind.named_by_cloud
    ]
    unbound = [*gone_without_record(previous, desired, ledger), *edited]
    unfinished = (key for key, it in desired.instances.items() if it.uncertain)
    departure = replace(
        departure, composites=tuple(it for it in unfinished if desired.changes_inputs(previous, it))
    )

    def departed(record: Record, departure: Departure) -> Record:
        kind = catalog[record.place.kind_id].kind
        if kind.named_by_cloud:
            arrivals = tuple(it.key for it in new if it.kind_id == record.place.kind_id)
            pending = _pending_values(kind, record, previous.resources.get(record.key))
            departure = replace(departure, arrivals=arrivals, pending=pending)
        return replace(record, departure=departure)

    def after_commit(record: Record) -> Record:
        kind = catalog[record.place.kind_id].kind
        heir = next((it for it in unbound if _is_heir(kind, it, record)), None)
        if heir and record.departure:
            # Git had it back, or under a new name, and no worker found out. So it stays, or leaves afresh.
            if record.phase is Phase.ORPHANED or record.purging:
                record = departed(replace(record, key=heir.key), record.departure)
            else:
                record = replace(record.answering_to(heir.key), commit=previous.commit)
                if heir in edited:
                    unbound.remove(heir)

        if record.phase is Phase.MANAGED and record.key not in desired.resources:
            leaving = replace(record, phase=Phase.LEAVING)
            return departed(leaving, replace(departure, after=users_of(record, previous, ledger)))
        if record.purging:
            return unless_wanted(record, desired, ledger)
        if record.phase is Phase.LEAVING and record.key in desired.resources:
            # A new commit, so that no approval of the cancelled deletion fits a later one.
            return replace(record.answering_to(record.key), commit=desired.commit)
        return record

    return [after_commit(record) for record in records]


def gone_without_record(previous: Desired, desired: Desired, ledger: Ledger) -> list[Managed]:
    """The manifests that leave Git before they were matched to anything in the cloud."""
    gone = ledger.unrecorded(difference(previous.resources, desired.resources).gone)
    return [previous.resources[key] for key in sorted(gone)]


def _is_heir(kind: AnyKind, manifest: Managed, record: Record) -> bool:
    """Whether a worker would have taken this departed record for the manifest's, as far as Git tells."""
    if record.departure is None or manifest.kind_id != record.place.kind_id:
        return False
    if manifest.cloud_name is not None:
        return manifest.cloud_name == record.place.name
    if manifest.key in (record.key, record.manifest.key):
        return True
    values = _pending_values(kind, record, manifest)
    is_alike = values is not None and values in (record.values, record.departure.pending)
    return is_alike and manifest.key in record.departure.arrivals


def unless_wanted(purging: Record, desired: Desired, ledger: Ledger) -> Record:
    """An orphan again if Git has it back. The purge must not lie in wait for the next removal."""
    assert purging.departure is not None
    for key, manifest in desired.resources.items():
        if manifest.kind_id != purging.place.kind_id or ledger.managed(key):
            continue
        if key == purging.key or (manifest.cloud_name and manifest.cloud_name == purging.place.name):
            note = f"not deleted: Git wants it again, as {key}"
            return replace(
                purging, phase=Phase.ORPHANED, departure=replace(purging.departure, purge=False, note=note)
            )
    return purging


def _pending_values(kind: AnyKind, record: Record, last_accepted: Managed | None) -> dict[str, Any] | None:
    """The fields that the record would have had next. None if they ask for another resource altogether."""
    if last_accepted is None or last_accepted == record.manifest:
        return None
    values = as_resource(kind, last_accepted, last_accepted.values, last_accepted.initial_values).values
    for link in last_accepted.links:
        if (resolved := get_path(record.values, link.path)) is not None:
            values = with_path(values, link.path, resolved)
    fixed = [(leaf.path, value) for leaf, value in leaves(kind.schema, values) if leaf.immutable]
    return dict(values) if all(get_path(record.values, path) == value for path, value in fixed) else None
