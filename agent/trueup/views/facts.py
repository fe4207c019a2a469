"""What is said first of one resource, claim or composite."""

from trueup.manifests.objects import Desired, Instance, Key, Managed
from trueup.spelling import listing
from trueup.state.values import Event
from trueup.views.items import Item

MOST_EVENTS = 30


def _of_object(key: Key, it: Managed | Instance) -> dict[str, str]:
    return {
        "Name": key.name,
        "Namespace": key.namespace,
        "Kind": f"{key.kind} ({it.api_version})",
        "File": f"{it.location.path}:{it.location.line}",
        "Composed for": str(it.composed.root) if it.composed else "",
        "Labels": ", ".join(f"{name}={value}" for name, value in it.labels.items()),
    }


def facts_of_instance(desired: Desired, instance: Instance) -> dict[str, str]:
    own = [
        it
        for it in desired.resources.values()
        if it.composed and instance.key in (a.key for a in it.composed.lineage)
    ]
    doomed = [it.key for it in own if not it.refuses_deletion]
    fate = f"it deletes {listing(doomed, 12)}" if doomed else "its resources are orphaned"
    return _of_object(instance.key, instance) | {"Composition": instance.composition, "If removed": fate}


def facts_of_resource(item: Item) -> dict[str, str]:
    manifest, record = item.manifest, item.record
    kept = manifest.refuses_deletion
    return _of_object(item.key, manifest) | {
        "External name": item.cloud_id,
        "Account": record.place.account if record else "",
        "Region": record.place.region if record else "",
        "Applied from": record.commit[:12] if record else "",
        "Refers to": ", ".join(map(str, manifest.after)),
        "If removed": "" if record and record.departure else "it is orphaned" if kept else "it is deleted",
        "Removed": f"in {it.commit[:12]} {it.author}".strip() if record and (it := record.departure) else "",
    }


def event_message(event: Event) -> str:
    fields = event.change.fields if event.change and event.reason in ("Updated", "Adopted", "Moved") else ()
    return event.message + (f" ({', '.join(field.path for field in fields)})" if fields else "")
