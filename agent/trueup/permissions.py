"""The permissions that a repository needs, from what its kinds declare. Nothing here calls a cloud."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from trueup.catalog import AnyKind, Catalog
from trueup.manifests.objects import Desired, Key, Managed, ProviderConfig
from trueup.plan.ledger import Phase, Record
from trueup.sdk import Provider


class Access(Enum):
    READ = "read-only"
    WRITE = "read-write"
    PURGE = "read-write, with purging"


@dataclass(kw_only=True)
class Need:
    """All that is done with one set of credentials."""

    provider: Provider
    config: ProviderConfig | None
    permissions: set[str] = field(default_factory=set)
    undeclared: set[str] = field(default_factory=set)
    """The kinds in use that do not say what they need."""


def needs(catalog: Catalog, desired: Desired, records: Iterable[Record], access: Access) -> list[Need]:
    found: dict[tuple[str, Key | tuple[()]], Need] = {}
    for manifest, steps in _uses(desired, records, access):
        entry, config = catalog[manifest.kind_id], manifest.config
        config = config and desired.configs.get(config.key, config)
        need = found.setdefault(
            (entry.provider.name, config.key if config else ()), Need(provider=entry.provider, config=config)
        )
        need.permissions |= _declared(entry.kind, ["read"] if access is Access.READ else steps, manifest)
        if not entry.kind.permissions_for(manifest.values):
            need.undeclared.add(entry.id)
        # A part belongs to whoever owns its parent, so that is read before a write is even planned.
        parent = entry.kind.schema.parent and catalog.get(entry.kind.schema.parent[1].kind)
        if parent and steps != ["read"]:
            need.permissions |= _declared(parent.kind, ["read"], manifest)
    return [found[slot] for slot in sorted(found)]


def needs_of_export(catalog: Catalog) -> list[Need]:
    found = {
        name: Need(provider=provider, config=None) for name, provider in sorted(catalog.providers.items())
    }
    for entry in catalog:
        if entry.kind.can_be_listed:
            found[entry.provider.name].permissions |= _declared(entry.kind, ["read", "discover"], None)
    return [need for need in found.values() if need.permissions]


def _uses(desired: Desired, records: Iterable[Record], access: Access) -> Iterator[tuple[Managed, list[str]]]:
    for manifest in desired.resources.values():
        yield manifest, _steps(manifest, access)
    for record in records:
        manifest, is_managed = record.manifest, record.phase is Phase.MANAGED
        if is_managed and record.key in desired.resources:
            # A field that Git has just dropped may take as much to put back as it took to set.
            now = desired.resources[record.key]
            yield replace(now, values=manifest.values, links=manifest.links), _steps(now, access)
        elif is_managed and manifest.composed and manifest.composed.root in desired.instances:
            # Some are composed only once the cloud has been seen, which this render has not.
            yield manifest, _steps(manifest, access)
        elif (
            access is Access.PURGE
            or record.purging
            or (record.phase is not Phase.ORPHANED and not manifest.refuses_deletion)
        ):
            yield manifest, ["read", "delete"]


def _steps(manifest: Managed, access: Access) -> list[str]:
    writes = not manifest.paused
    allowed = {
        "read": True,
        "create": writes and manifest.may("Create"),
        "update": writes and (manifest.may("Create") or manifest.may("Update")),
        "delete": not manifest.refuses_deletion or (access is Access.PURGE and not manifest.only_observes),
    }
    return [step for step, is_allowed in allowed.items() if is_allowed]


def _declared(kind: AnyKind, steps: Sequence[str], manifest: Managed | None) -> set[str]:
    """With no manifest, for one that sets every field."""
    return {
        permissions.prefix + name
        for permissions in (kind.permissions_for(manifest.values) if manifest else kind.permissions)
        if manifest is None
        or not permissions.when
        or any(_sets(manifest, path.split(".")) for path in permissions.when.split())
        for step in steps
        for name in getattr(permissions, step).split()
    }


def _sets(manifest: Managed, path: list[str]) -> bool:
    linked = ([step for step in link.path if isinstance(step, str)] for link in manifest.links)
    return (
        _has(manifest.values, path)
        or _has(manifest.initial_values, path)
        or any(it[: len(path)] == path for it in linked)
    )


def _has(value: Any, path: list[str]) -> bool:
    if not path:
        return value is not None and value is not False
    if isinstance(value, list):
        return any(_has(item, path) for item in value)
    return isinstance(value, dict) and _has(value.get(path[0]), path[1:])
