"""What applying a manifest would change. An object that is as it was last found takes no call to tell."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from trueup.sdk import Denied, FieldChange, Reading, Resource, Values, format_path, get_path, with_path
from trueup_kubernetes import secrecy
from trueup_kubernetes.comparing import Comparison, effects
from trueup_kubernetes.errors import Conflict, Fixed

if TYPE_CHECKING:
    from trueup_kubernetes.cluster import Cluster

OWNER_LABEL = "trueup-owner"
MARKS = (OWNER_LABEL, "trueup-resource")

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_BOOKKEEPING = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")


@dataclass(frozen=True)
class Differences:
    changes: list[FieldChange]
    private: Values | None = None
    """To keep, once the server has agreed that the rest of the object is in order."""


def differences(cluster: "Cluster", resource: Resource[Any], reading: Reading, live: Values) -> Differences:
    manifest = secrecy.as_stored(resource.values["manifest"])
    applied = get_path(reading.applied, ("manifest",))
    if not reading.trusted:
        live = secrecy.without_others_keys(live, applied)
    wanted, before = content(manifest), content(live)
    comparison = Comparison(wanted, before, _owned(live), applied and content(applied))
    is_as_before = not comparison.changes and resource.private == _memory(comparison)
    if is_as_before or not (reading.may_write and _may_become_ours(resource, live)):
        return Differences(comparison.changes)

    try:
        after = cluster.apply(manifest, as_read(live), dry_run=True)
    except Denied:
        # Credentials that may only read, as for a plan.
        return Differences(comparison.changes)
    except Fixed as error:
        if not comparison.changes:
            raise
        return Differences(_blamed(comparison.changes, error.fields))
    except Conflict:
        # A controller has written its status meanwhile. The next read will ask again.
        return Differences(comparison.changes)
    changes = effects(wanted, before, content(after), applied)
    return Differences(changes, None if changes else _memory(Comparison(wanted, before, _owned(live), None)))


def as_read(live: Values) -> dict[str, str]:
    return {name: live["metadata"][name] for name in ("uid", "resourceVersion")}


def without_bookkeeping(live: Values) -> dict[str, Any]:
    """As it is stored and shown: without what changes at every write, or repeats an earlier version."""
    metadata = {
        name: it for name, it in live["metadata"].items() if name not in ("managedFields", "resourceVersion")
    }
    return {**live, "metadata": _without(metadata, "annotations", _LAST_APPLIED)}


def content(body: Values) -> dict[str, Any]:
    """All that a manifest can decide. The marks are the engine's to compare."""
    metadata = {name: it for name, it in body["metadata"].items() if name not in _BOOKKEEPING}
    metadata = _without(_without(metadata, "annotations", _LAST_APPLIED), "labels", *MARKS)
    return {name: it for name, it in body.items() if name != "status"} | {"metadata": metadata}


def _without(metadata: Values, part: str, *names: str) -> dict[str, Any]:
    entries = {name: it for name, it in metadata.get(part, {}).items() if name not in names}
    return (
        dict(with_path(metadata, (part,), entries))
        if entries
        else {k: v for k, v in metadata.items() if k != part}
    )


def _owned(live: Values) -> Any:
    entries = live["metadata"].get("managedFields", ())
    ours = (it for it in entries if (it.get("manager"), it.get("operation")) == ("trueup", "Apply"))
    return get_path(next(ours, None), ("fieldsV1",))


def _memory(comparison: Comparison) -> Values:
    return {"version": 1, "rest": comparison.rest}


def _may_become_ours(resource: Resource[Any], live: Values) -> bool:
    owner = get_path(live, ("metadata", "labels", OWNER_LABEL))
    return bool(resource.external_name or (owner and resource.tags.get(OWNER_LABEL, owner) == owner))


def _blamed(changes: list[FieldChange], fields: list[str]) -> list[FieldChange]:
    """The server may name a whole block, or a field in its own words."""

    def is_named(change: FieldChange) -> bool:
        path = format_path(change.path)
        return any(f"{path}.".startswith((f"{it}.", f"{it}[")) or it.startswith(path) for it in fields)

    blamed = [it for it in changes if is_named(it)] or changes
    return [replace(it, immutable=it in blamed) for it in changes]
