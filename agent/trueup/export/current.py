"""A managed resource as it now is: its own manifest, with the cloud's values in `forProvider`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from trueup.catalog import Entry
from trueup.errors import TrueupError
from trueup.export.discovery import rival_fields
from trueup.export.documents import Document, config_ref
from trueup.export.references import with_references
from trueup.export.tidying import tidied, tidied_value
from trueup.manifests.objects import Key, Managed
from trueup.manifests.shapes import as_manifest, shaped
from trueup.plan.diff import Leaf, differences, leaves
from trueup.plan.facts import Facts
from trueup.reconcile.observer import Observer, Outputs, at_provider
from trueup.reconcile.planner import Before
from trueup.reconcile.survey import PATIENT, survey
from trueup.sdk import EXTERNAL_NAME, Default, Found, Reference, Shape, get_path, with_path, without_nulls


def as_it_is(observer: Observer, before: Before, key: Key) -> Document:
    desired, ledger = before.desired, before.ledger
    findings = survey(replace(observer, observe_only=True), desired, [key], ledger, {}, map, PATIENT)
    facts = findings[key].facts
    if facts is None:
        causes = (
            f"{other}: {it.decision.change.reason}" for other, it in findings.items() if it.decision.change
        )
        raise TrueupError(next(causes, f"{key} {findings[key].decision.note or 'could not be read'}"))
    # `found` has been through concealment. Nothing here may look at `unconcealed`.
    if facts.found is None:
        raise TrueupError(f"{key} is not in the cloud")

    manifest, entry = facts.manifest, observer.catalog[facts.manifest.kind_id]
    parts = (observer.catalog[it.kind_id] for it in desired.resources.values() if key in it.after)
    found = replace(facts.found, values=_masked(facts.found.values, observer.vault.mask))
    values = _merged(entry, facts, found, rival_fields(parts, entry))

    outputs = dict(before.outputs)
    for other, it in findings.items():
        if it.facts and it.facts.found:
            seen = it.facts.found
            outputs[other] = Outputs(external_name=seen.external_name, at_provider=at_provider(seen))

    def targets(path: tuple[str, ...], reference: Reference) -> Iterator[tuple[Key, Any]]:
        """What Git gives as an id stays one. Its own targets outweigh others that give the same."""
        links = [it for it in manifest.links if tuple(s for s in it.path if isinstance(s, str)) == path]
        own = {target: _output(outputs.get(target), reference) for link in links for target in link.targets}
        yield from own.items()
        for other in desired.resources.values() if links else ():
            value = _output(outputs.get(other.key), reference)
            if _is_neighbour(other, manifest, reference) and value not in own.values():
                yield other.key, value

    values = with_references(entry.kind.schema, values, key.namespace, targets)
    return Document(entry, key, _body(entry, manifest, values))


def _merged(entry: Entry, facts: Facts, found: Found, rivals: set[str]) -> dict[str, Any]:
    schema, values = entry.kind.schema, dict(facts.values)
    for leaf, wanted in leaves(schema, facts.values):
        comparison = leaf.field.comparison
        outgrown = comparison and comparison.one_way and get_path(found.values, leaf.path) is not None
        # Where the cloud only spells it differently, Git's spelling stays.
        if outgrown or differences([(leaf, wanted)], found):
            values = with_path(values, leaf.path, _actual(leaf, found))
    for leaf, actual in leaves(schema, tidied(entry, found, rivals)):
        is_in_git = any(get_path(it, leaf.path) is not None for it in (facts.values, facts.initial))
        # Nobody can have changed an immutable field by hand.
        if not is_in_git and not leaf.immutable:
            values = with_path(values, leaf.path, actual)
    merged: dict[str, Any] = without_nulls(values)
    if schema.tags_path and get_path(merged, schema.tags_path) == {}:
        merged = without_nulls(with_path(merged, schema.tags_path, None))
    return merged


def _actual(leaf: Leaf, found: Found) -> Any:
    field, value = leaf.field, get_path(found.values, leaf.path)
    if field.shape is Shape.MAP:
        return value
    if value is not None:
        return tidied_value(field, value)
    # Said outright, since a field that Git drops goes back to what it was before Git set it.
    if (default := field.marker(Default)) and default.value is not None:
        return default.value
    if field.shape is not Shape.SCALAR:
        return []
    return "" if default and field.scalar is str and not field.choices else None


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    """Someone may have copied a secret into a field that no Composition made from it."""
    if isinstance(value, dict):
        return {name: _masked(item, mask) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


def _output(outputs: Outputs | None, reference: Reference) -> Any:
    if outputs is None:
        return None
    return (
        outputs.external_name
        if reference.value == EXTERNAL_NAME
        else outputs.at_provider.get(reference.value)
    )


def _is_neighbour(other: Managed, manifest: Managed, reference: Reference) -> bool:
    same_place = (other.key.namespace, other.config) == (manifest.key.namespace, manifest.config)
    return other.kind_id == reference.kind and same_place and other.key != manifest.key and not other.composed


def _body(entry: Entry, manifest: Managed, values: dict[str, Any]) -> dict[str, Any]:
    body = as_manifest(entry.kind, replace(manifest, links=tuple(it for it in manifest.links if it.initial)))
    spec = body["spec"] | {
        "forProvider": shaped(entry.kind, manifest.key, manifest.version, values),
        "providerConfigRef": config_ref(manifest.config, manifest.key),
    }
    if spec["managementPolicies"] == ["*"]:
        del spec["managementPolicies"]
    if manifest.key.namespace and manifest.connection_secret:
        spec["writeConnectionSecretToRef"] = {"name": manifest.connection_secret.name}
    return body | {"spec": {name: value for name, value in spec.items() if value is not None}}
