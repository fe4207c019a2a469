"""Claims, composites and what defines them, as the state has them."""

from trueup.manifests.objects import Declaration, Desired, Instance, Key, Managed, Usage
from trueup.manifests.plain import Json, plain, unpacked
from trueup.manifests.shapes import as_object
from trueup.spelling import timestamp
from trueup.state.values import Condition
from trueup.views.items import as_condition

DEFINITION = "CompositeResourceDefinition"

Child = Instance | Managed | Usage


def declared(desired: Desired, kind: str) -> list[tuple[Declaration, Json]]:
    """Each of one of Crossplane's own kinds, with its manifest."""
    ours = (
        it for key, it in desired.declarations.items() if key.kind == kind and key not in desired.instances
    )
    return [(it, plain(unpacked(it.packed, it.location))) for it in ours]


def conditions_of(desired: Desired, instance: Instance) -> tuple[Condition, Condition]:
    """Ready, and Synced. A tree is rendered as a whole, so all of it is Synced or none is."""
    root = desired.instances[instance.root]
    ready = Condition(
        instance.ready, "Available" if instance.ready else "Creating", instance.waiting, instance.since
    )
    if root.paused:
        return ready, Condition(False, "ReconcilePaused", "it is paused, so it is not rendered", root.since)
    reason = "ReconcileError" if root.trouble else "ReconcileSuccess"
    return ready, Condition(not root.trouble, reason, root.trouble, root.since)


def children_of(desired: Desired) -> dict[Key, list[Child]]:
    """What each claim or composite composes directly."""
    children: dict[Key, list[Child]] = {key: [] for key in desired.instances}
    everything: list[Child] = [*desired.instances.values(), *desired.resources.values(), *desired.usages]
    for it in sorted(everything, key=lambda it: it.key):
        if it.composed and it.composed.parent in children:
            children[it.composed.parent].append(it)
    return children


def as_composite(desired: Desired, instance: Instance, children: list[Child]) -> Json:
    refs = [{"apiVersion": it.api_version, "kind": it.key.kind, "name": it.key.name} for it in children]
    chosen = {"compositionRef": {"name": instance.composition}} if instance.composition else {}
    if instance.is_claim:
        spec = instance.spec | chosen | ({"resourceRef": refs[0]} if refs else {})
    elif instance.is_legacy:
        spec = instance.spec | chosen | {"resourceRefs": refs}
    else:
        spec = instance.spec | {
            "crossplane": instance.spec.get("crossplane", {}) | chosen | {"resourceRefs": refs}
        }

    shown = as_object(instance, spec)
    shown["metadata"]["creationTimestamp"] = timestamp(instance.first_seen)
    ready, synced = conditions_of(desired, instance)
    conditions = [as_condition("Ready", ready), as_condition("Synced", synced)]
    return shown | {
        "status": instance.status | {"conditions": conditions + instance.status.get("conditions", [])}
    }
