"""The manifests for what was discovered."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import yaml

from trueup.catalog import Catalog, Entry
from trueup.export.discovery import Sighting, rival_fields
from trueup.export.naming import names_for
from trueup.export.references import with_references
from trueup.export.tidying import tidied
from trueup.manifests.dumper import Dumper
from trueup.manifests.objects import EXTERNAL_NAME_ANNOTATION, Key, ProviderConfig
from trueup.manifests.shapes import shaped
from trueup.sdk import Reference, Unique


@dataclass(frozen=True)
class Document:
    entry: Entry
    key: Key
    body: dict[str, Any]

    @property
    def text(self) -> str:
        # Never folded, so that a long id can be searched for.
        return yaml.dump(
            self.body, Dumper=Dumper, explicit_start=True, sort_keys=False, allow_unicode=True, width=2**30
        )


@dataclass(frozen=True, kw_only=True)
class Form:
    namespace: str = ""
    """Empty for the cluster-scoped form."""
    config: ProviderConfig | None = None
    account: str = ""
    """Where that config leads."""
    taken: Collection[tuple[str, str]] = ()
    """The kind id and the name of each manifest that exists."""


def documents(catalog: Catalog, sightings: Sequence[Sighting], form: Form) -> list[Document]:
    """Each is followed by its parts."""
    keys = {
        it: Key(it.entry.group(bool(form.namespace)), it.entry.kind.name, form.namespace, name)
        for it, name in names_for(sightings, form.taken).items()
    }
    by_kind: dict[str, list[Sighting]] = defaultdict(list)
    for it in sightings:
        by_kind[it.entry.id].append(it)

    def targets(source: Sighting, _: tuple[str, ...], reference: Reference) -> Iterator[tuple[Key, Any]]:
        for it in by_kind.get(reference.kind, ()):
            # Another region may have its own resource of the same name.
            if it.entry.kind.unique is not Unique.IN_REGION or it.region == source.region:
                yield keys[it], it.output(reference.value)

    def lineage(it: Sighting) -> list[str]:
        return [*(lineage(it.parent) if it.parent else ()), it.entry.id, keys[it].name if it in keys else ""]

    listed = [entry for entry in catalog if entry.kind.can_be_listed]
    written = []
    for it in sorted(sightings, key=lineage):
        values = tidied(it.entry, it.found, {*rival_fields(listed, it.entry), *_said_by_config(it, form)})
        values = with_references(it.entry.kind.schema, values, form.namespace, partial(targets, it))
        written.append(Document(it.entry, keys[it], _body(it, keys[it], values, form)))
    return written


def config_ref(config: ProviderConfig | None, key: Key) -> dict[str, str] | None:
    """None where a manifest gets that config without asking."""
    if config is None or (config.key.name == "default" and not config.key.namespace):
        return None
    return ({"kind": config.key.kind} if key.namespace else {}) | {"name": config.key.name}


def _said_by_config(it: Sighting, form: Form) -> list[str]:
    name = it.entry.provider.project_field
    return [name] if name and form.config and it.found.values.get(name) == form.account else []


def _body(it: Sighting, key: Key, values: dict[str, Any], form: Form) -> dict[str, Any]:
    version = it.entry.versions(bool(key.namespace))[-1]
    metadata = {
        "name": key.name,
        "namespace": key.namespace or None,
        "annotations": {EXTERNAL_NAME_ANNOTATION: it.found.external_name},
    }
    spec = {
        "managementPolicies": ["Observe"],
        "providerConfigRef": config_ref(form.config, key),
        "forProvider": shaped(it.entry.kind, key, version, values),
    }
    return {
        "apiVersion": f"{key.group}/{version}",
        "kind": key.kind,
        "metadata": {name: value for name, value in metadata.items() if value is not None},
        "spec": {name: value for name, value in spec.items() if value is not None},
    }
