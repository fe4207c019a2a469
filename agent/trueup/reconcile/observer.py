"""Gathering the facts about one resource, from the cloud, the ledger and the secret store. Reads only."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

from trueup.catalog import AnyKind, Catalog
from trueup.manifests.objects import OWNER_TAG, RESOURCE_TAG, Desired, Key, Link, Managed, ProviderConfig
from trueup.manifests.resolve import as_resource, is_unknown, merge, resolve, unknown
from trueup.plan.absent import settling_time
from trueup.plan.decide import decide
from trueup.plan.diff import differences, leaves
from trueup.plan.facts import Facts, Parent
from trueup.plan.ledger import Ledger, Phase, Place, Record
from trueup.plan.ownership import resource_mark, tag_of
from trueup.plan.removals import applied_resource
from trueup.plan.secret_fields import secret_fields
from trueup.reconcile import embedded
from trueup.reconcile.concealment import conceal, real_values
from trueup.reconcile.connections import Connections
from trueup.reconcile.memos import Memos
from trueup.reconcile.review import reviewed
from trueup.reconcile.supplies import Code, supplied
from trueup.sdk import (
    EXTERNAL_NAME,
    Connection,
    Found,
    Immutable,
    Rejected,
    Required,
    Resource,
    Values,
    get_path,
    parse_path,
)
from trueup.secrets.vault import Vault
from trueup.spelling import listing


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What a reference can take from its target."""

    external_name: str | None
    at_provider: Values = field(default_factory=dict)
    exists: bool = True
    """False in a plan, for a target that is yet to be created."""
    adopted: bool = False
    """True in a plan, for a target that is yet to be made ours."""


class Located(NamedTuple):
    values: Values
    initial: Values
    resource: Resource[Any]
    place: Place
    record: Record | None


def at_provider(found: Found) -> dict[str, Any]:
    return {**found.values, **found.status}


@dataclass(frozen=True, kw_only=True)
class Observer:
    catalog: Catalog
    connections: Connections
    vault: Vault
    clock: Callable[[], float]
    owner: str | None
    state_began: float = 0
    observe_only: bool = False
    code: Code = Code.REFUSED

    trusted: ClassVar[bool] = True
    """Whether the manifests are the operator's own."""

    def cloud(self, kind_id: str, config: ProviderConfig | None) -> Connection:
        """No kind is called without this, so it is here that code is refused."""
        entry = self.catalog[kind_id]
        if entry.kind.runs_code and self.code is not Code.ALLOWED:
            raise Rejected(
                f"a {entry.kind.name} runs code from the repository, with Trueup's own rights;"
                " to allow that, give --allow-code or set TRUEUP_ALLOW_CODE=true"
            )
        return self.connections.get(entry.provider, config)

    @property
    def memos(self) -> Memos:
        return Memos(self.vault, self.owner)

    def examine(self, key: Key, desired: Desired, ledger: Ledger, outputs: Mapping[Key, Outputs]) -> Facts:
        """Read the resource directly. Raises `CloudError` rather than guess."""
        facts = self.prepare(key, desired, ledger, outputs)
        manifest, kind = facts.manifest, facts.kind
        if kind.runs_code and (why := self._why_not_run(facts)):
            return replace(facts, unplanned=why)
        others = {target for link in manifest.links if not link.parent for target in link.targets}
        parents = [outputs[target] for target in manifest.after if target not in others]
        if is_unknown(facts.place.name) or not all(it.exists for it in parents):
            return facts

        cloud = self.cloud(manifest.kind_id, manifest.config)
        if facts.place.name is not None:
            resource = supplied(kind, facts.resource, manifest, self.vault)
            if kind.schema.embeds:
                resource = embedded.for_reading(facts, self.vault.mask, trusted=self.trusted)
            facts = self.with_found(facts, kind.read(cloud, resource), ledger)
        elif len(matches := self._search(cloud, facts, desired, ledger)) > 1:
            return replace(facts, several=tuple(sorted(found.external_name for found in matches)))
        elif matches:
            facts = self.with_found(facts, matches[0], ledger)

        may_write = not (manifest.only_observes or manifest.paused or self.observe_only)
        if kind.schema.parent and may_write and (facts.record is None or decide(facts).change):
            parent = self.parent(cloud, kind, facts.resource, facts.place, ledger)
            adopted = any(it.adopted for it in parents)
            facts = replace(facts, parent=parent and replace(parent, adopted=adopted))
        return reviewed(cloud, facts) if kind.reviews and may_write else facts

    def _why_not_run(self, facts: Facts) -> str:
        if self.code is Code.SKIPPED:
            return "it is code, which a pull request never runs"
        if self.code is Code.ALLOWED and (facts.manifest.awaits or is_unknown(facts.values)):
            return "it needs values that are not known yet"
        return ""

    def locate(self, manifest: Managed, ledger: Ledger, outputs: Mapping[Key, Outputs]) -> Located:
        kind = self.catalog[manifest.kind_id].kind
        values, initial = resolve(manifest, lambda link, target: _output(link, target, outputs[target]))
        resource = as_resource(kind, manifest, values, initial)
        place = Place(
            kind_id=manifest.kind_id,
            unique=kind.unique,
            account=kind.account(resource) or self._account(kind, manifest),
            region=kind.region(resource),
            name=kind.identify(resource),
        )
        record = find_record(ledger, manifest.key, place, resource.values)
        if record:
            resource = replace(resource, token=record.token, private=record.private)
            if place.name is None:
                resource = replace(resource, external_name=record.external_name)
                place = replace(place, name=kind.identify(resource))
        return Located(values, initial, resource, place, record)

    def prepare(self, key: Key, desired: Desired, ledger: Ledger, outputs: Mapping[Key, Outputs]) -> Facts:
        """All the facts but those that take a read of the resource."""
        manifest = desired.resources[key]
        kind = self.catalog[manifest.kind_id].kind
        values, initial, resource, place, record = self.locate(manifest, ledger, outputs)
        if kind.keeps_memo:
            conceals = bool(manifest.concealed or (record and record.concealed))
            resource = replace(resource, memo=self.memos.get(kind, key, record), conceals=conceals)

        secrets = self.secrets(kind, merge(initial, values))
        return Facts(
            kind=kind,
            manifest=manifest,
            commit=desired.commit,
            values=values,
            initial=initial,
            resource=resource,
            place=place,
            record=record,
            needs=tuple(needed.id for target in manifest.after if (needed := ledger.managed(target))),
            found=None,
            fingerprints={name: value and self.vault.fingerprint(value) for name, value in secrets.items()},
            secrets={name: value for name, value in secrets.items() if value},
            revealed=real_values(manifest, self.vault),
            lost_keys=tuple(
                name
                for name in kind.told_once
                if manifest.connection_secret and not self.vault.get(manifest.connection_secret, name)
            ),
            secret_holder=self.vault.holder(manifest.connection_secret)
            if manifest.connection_secret
            else None,
            owner=self.owner,
            now=self.clock(),
            state_began=self.state_began,
            observe_only=self.observe_only,
        )

    def _account(self, kind: AnyKind, manifest: Managed) -> str:
        """Code may reach any account, and has none of its own."""
        return "" if kind.runs_code else self.cloud(manifest.kind_id, manifest.config).account

    def with_found(self, facts: Facts, found: Found | None, ledger: Ledger) -> Facts:
        if found and found.blank:
            facts, found = replace(facts, blank=found), None
        if found and facts.place.name is None:
            resource = replace(facts.resource, external_name=found.external_name)
            facts = replace(
                facts, resource=resource, place=replace(facts.place, name=facts.kind.identify(resource))
            )
        facts = replace(facts, found=found, unconcealed=found)
        facts = replace(facts, record=facts.record or current_record(ledger, facts))
        if found and facts.kind.schema.embeds:
            return replace(
                facts, found=embedded.concealed(facts, found, self.vault.mask, trusted=self.trusted)
            )
        return replace(facts, found=found and conceal(facts, found, self.vault))

    def secrets(self, kind: AnyKind, values: Values) -> dict[str, str | None]:
        return {it.name: self.vault.get(it.secret, it.key) for it in secret_fields(kind.schema, values)}

    def parent(
        self, cloud: Connection, kind: AnyKind, child: Resource[Any], place: Place, ledger: Ledger
    ) -> Parent | None:
        entry = self.catalog.get(kind.schema.parent[1].kind) if kind.schema.parent else None
        name = child.values.get(kind.schema.parent[0]) if kind.schema.parent else None
        if entry is None or name is None:
            return None
        shared = {
            it.name: child.values[it.name]
            for it in entry.kind.schema.fields.values()
            if it.name in child.values and (it.has(Immutable) or Required(always=True) in it.markers)
        }
        resource: Resource[Any] = Resource(
            schema=entry.kind.schema, manifest_name=name, external_name=name, values=shared
        )
        there = replace(place, kind_id=entry.id, unique=entry.kind.unique, name=entry.kind.identify(resource))
        return Parent(
            name=name, kind=entry.kind, found=entry.kind.read(cloud, resource), record=ledger.at(there)
        )

    def reach(self, record: Record, desired: Desired) -> Connection:
        """A connection to the account that a record's resource is in, though Git may no longer name it."""
        config, kind = record.manifest.config, self.catalog[record.place.kind_id].kind
        # Looked up for the masker's sake: an error may quote what we sent before a restart.
        self.secrets(kind, merge(record.manifest.initial_values, record.values))
        for it in record.concealed:
            self.vault.reveal(it.fingerprint or "")
        # Nothing tells which account code leads to, so it keeps the config that it was last applied with.
        if config and not kind.runs_code:
            config = desired.configs.get(config.key, config)
        cloud = self.cloud(record.place.kind_id, config)
        account = kind.account(applied_resource(kind, record)) or cloud.account
        if account != record.place.account:
            raise Rejected(
                f"it is in the account {record.place.account}, and its credentials now lead to {account}"
            )
        return cloud

    def read_recorded(self, cloud: Connection, record: Record) -> Found | None:
        kind = self.catalog[record.place.kind_id].kind
        resource = replace(applied_resource(kind, record), memo=self.memos.get(kind, record.key, record))
        if record.place.name is not None:
            found = kind.read(cloud, supplied(kind, resource, record.manifest, self.vault, leaving=True))
            return None if found and found.blank else found
        matches = kind.search(cloud, resource, self._marks(record.manifest.key))
        if len(matches) > 1:
            raise Rejected(f"several resources bear its marks: {listing(it.external_name for it in matches)}")
        return matches[0] if matches else None

    def _search(self, cloud: Connection, facts: Facts, desired: Desired, ledger: Ledger) -> list[Found]:
        """Find by its marks a resource whose id we never learned, or have lost (safety rule 8)."""
        kind, record = facts.kind, facts.record

        def holder(found: Found) -> Record | None:
            return ledger.at(replace(facts.place, name=found.external_name))

        marked = kind.search(cloud, facts.resource, self._marks((record or facts).manifest.key))
        # What left Git in the middle of a rename still bears the old marks, and the old name takes it back.
        matches = [
            found
            for found in marked
            if (held := holder(found)) is None or (record is None and held.phase is not Phase.MANAGED)
        ]
        # Until reads have settled, the one that does bear its marks may be hidden.
        if matches or record or self.owner is None or facts.now < self.state_began + settling_time(kind):
            return matches
        # Renamed while the state was lost: ours, spoken for by no manifest, and with the same fields.
        spoken_for = {resource_mark(key) for key in desired.resources}
        return [
            found
            for found in kind.search(cloud, facts.resource, {OWNER_TAG: self.owner})
            if holder(found) is None
            and tag_of(kind, found, RESOURCE_TAG) not in spoken_for
            and not differences(leaves(kind.schema, facts.values), found)
        ]

    def _marks(self, key: Key) -> dict[str, str]:
        return {RESOURCE_TAG: resource_mark(key)} | ({OWNER_TAG: self.owner} if self.owner else {})


def find_record(ledger: Ledger, key: Key, place: Place, values: Values) -> Record | None:
    """Safety rule 7: the record follows the cloud's identity, whatever the manifest is called."""
    record = ledger.managed(key) or ledger.at(place)
    if record or place.name is not None:
        return record
    gone = [it for it in ledger.departed() if replace(it.place, name=None) == place]
    renamed = [
        it
        for it in gone
        if it.departure and key in it.departure.arrivals and values in (it.values, it.departure.pending)
    ]
    candidates = [it for it in gone if it.key == key] or renamed
    return candidates[0] if len(candidates) == 1 else None


def current_record(ledger: Ledger, facts: Facts) -> Record | None:
    """The record that these facts would be about if they were gathered now."""
    unnamed = facts.kind.named_by_cloud and not facts.manifest.external_name
    place = replace(facts.place, name=None) if unnamed else facts.place
    record = find_record(ledger, facts.manifest.key, place, facts.resource.values)
    if record or facts.found is None:
        return record
    return ledger.at(facts.place) or ledger.alias(facts.place, facts.found)


def _output(link: Link, target: Key, outputs: Outputs) -> Any:
    by_name = link.value == EXTERNAL_NAME or (link.parent and not outputs.at_provider)
    value = outputs.external_name if by_name else outputs.at_provider.get(link.value)
    if value is None and link.value.startswith("atProvider"):
        value = get_path(outputs.at_provider, parse_path(link.value)[1:])
    if value is None and outputs.exists:
        raise Rejected(f"{link.sibling} needs the {link.value} of {target}, which has none")
    return unknown(target) if value is None else value
