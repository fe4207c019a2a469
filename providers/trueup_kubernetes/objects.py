"""The one kind, which stands for every kind that a cluster serves."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from trueup.sdk import Found, Kind, Patch, Permissions, Reading, Resource, Unique, Values, Versions, get_path
from trueup_kubernetes import data, details, roles, secrecy
from trueup_kubernetes.address import Address
from trueup_kubernetes.differences import MARKS, as_read, differences, without_bookkeeping
from trueup_kubernetes.fields import ObjectFields, ObjectSpec
from trueup_kubernetes.readiness import USUAL, hindrance

if TYPE_CHECKING:
    from trueup_kubernetes.cluster import Cluster

_CRD = "CustomResourceDefinition.apiextensions.k8s.io"

Wanted = Resource[ObjectFields]


class Object(Kind[ObjectFields, "Cluster"]):
    """Any object of a Kubernetes cluster, kept by server-side apply. Unless its kind is known to hold no
    data, its deletion is held."""

    model = ObjectFields
    spec_model = ObjectSpec
    versions = Versions(cluster=("v1alpha1", "v1alpha2"), namespaced=("v1alpha1",))
    unique = Unique.IN_ACCOUNT
    not_listed = "most of a cluster's objects belong to its controllers"

    def identify(self, resource: Wanted) -> str | None:
        address = _address(resource.values)
        return str(address) if address else None

    def variety(self, values: Values) -> str:
        address = _address(values)
        return address.type if address else ""

    def keeps_data(self, values: Values) -> bool:
        address = _address(values)
        return address is None or data.holds_data(address)

    def provides(self, values: Values) -> str | None:
        address = _address(values)
        if address and address.type == _CRD:
            spec = get_path(values, ("manifest", "spec"))
            return f"{get_path(spec, ('names', 'kind'))}.{get_path(spec, ('group',))}"
        return str(address) if address and address.type == "Namespace" else None

    def requires(self, values: Values) -> Iterable[str]:
        address = _address(values)
        return (address.type, f"Namespace/{address.namespace}") if address else ()

    def permissions_for(self, values: Values) -> list[Permissions]:
        own = Address.of(values["manifest"])
        sources = details.sources(get_path(values, ("spec", "connectionDetails")) or ())
        return [
            Permissions(roles.prefix(own), read="get", create="create", update="patch", delete="delete"),
            *(Permissions(roles.prefix(it), read="get") for it in sources),
        ]

    def check(self, resource: Wanted) -> Iterator[tuple[str, str]]:
        address, spec = Address.of(resource.values["manifest"]), resource.values.get("spec", {})
        for field, rule in address.mistakes():
            yield f"manifest.{'metadata.' if field.startswith('name') else ''}{field}", rule
        if resource.external_name not in (None, resource.manifest_name, address.name, str(address)):
            yield "", f"its external name has to be that of the object in its manifest, {address.name}"
        if spec.get("watch"):
            yield "spec.watch", "cannot be honoured; changes are seen every --drift-interval"
        if get_path(spec, ("readiness", "policy")) == "DeriveFromCelQuery":
            yield "spec.readiness.policy", "DeriveFromCelQuery cannot be honoured yet"
        for mistake in details.mistakes(spec.get("connectionDetails", ())):
            yield "spec.connectionDetails", mistake

    def read(self, cloud: "Cluster", resource: Wanted) -> Found | None:
        manifest = resource.values["manifest"]
        address = Address.of(manifest)
        live = cloud.get(address)
        if live is None:
            return None
        found = Found(
            external_name=str(address),
            values={"manifest": secrecy.shown(without_bookkeeping(live), manifest)},
            uid=live["metadata"]["uid"],
            changes=(),
            warnings=tuple(
                f"the cluster will delete it with its owner {it['kind']}/{it['name']}, whatever Git says"
                for it in live["metadata"].get("ownerReferences", ())
            ),
            raw=as_read(live),
        )
        if live["metadata"].get("deletionTimestamp"):
            waits_for = ", ".join(live["metadata"].get("finalizers", ()))
            state = "it is being deleted" + (f", and waits for {waits_for}" if waits_for else "")
            return replace(found, ready=False, busy=True, state=state)
        return _examined(cloud, resource, resource.reading, live, found) if resource.reading else found

    def create(self, cloud: "Cluster", resource: Wanted) -> None:
        cloud.create(_to_send(resource))

    def update(self, cloud: "Cluster", resource: Wanted, patch: Patch) -> None:
        cloud.apply(_to_send(resource), patch.found.raw)

    def delete(self, cloud: "Cluster", resource: Wanted, found: Found) -> None:
        propagation = resource.values.get("deletionPropagationPolicy", "Background")
        cloud.delete(Address.of(resource.values["manifest"]), found.raw, propagation)


def _examined(cloud: "Cluster", resource: Wanted, reading: Reading, live: Values, found: Found) -> Found:
    spec, outcome = resource.values.get("spec", {}), differences(cloud, resource, reading, live)
    shown = (secrecy.shown_change(it, resource.values["manifest"]) for it in outcome.changes)
    changes = tuple(replace(it, path=("manifest", *it.path)) for it in shown)

    connection, missing = details.collect(cloud, spec.get("connectionDetails", ()) if reading.trusted else ())
    policy = USUAL if resource.values.get("plain") else get_path(spec, ("readiness", "policy"))
    state = _unserved(cloud, live) or hindrance(live, policy) or missing
    # A write waits for what is busy, and may be just what it takes to make this ready.
    labels = live["metadata"].get("labels", {})
    is_applied = not changes and all(labels.get(it) == resource.tags.get(it) for it in MARKS)
    return replace(
        found,
        changes=changes,
        private=outcome.private,
        connection=connection,
        ready=not state,
        busy=bool(state) and is_applied and reading.may_write,
        state=state,
    )


def _unserved(cloud: "Cluster", live: Values) -> str:
    """A CRD is of use only once the server lists its kind."""
    if Address.of(live).type != _CRD:
        return ""
    spec = live["spec"]
    versions = [f"{spec['group']}/{it['name']}" for it in spec["versions"] if it["served"]]
    return (
        ""
        if all(cloud.serves(it, spec["names"]["kind"]) for it in versions)
        else "its kind is not served yet"
    )


def _address(values: Values) -> Address | None:
    """None for a manifest that has been refused."""
    try:
        address = Address.of(values["manifest"])
    except (LookupError, AttributeError, TypeError):
        return None
    return address if all(isinstance(part, str) for part in address) else None


def _to_send(resource: Wanted) -> dict[str, Any]:
    manifest = secrecy.as_stored(resource.values["manifest"])
    secrecy.refuse_placeholders(manifest)
    return manifest


KINDS = [Object()]
