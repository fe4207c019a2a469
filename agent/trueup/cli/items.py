"""What the state knows, found by name and shaped as Kubernetes would show it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import typer

from trueup.catalog import Catalog
from trueup.cli.terminal import timestamp
from trueup.manifests.objects import EXTERNAL_NAME_ANNOTATION, Key, Managed
from trueup.manifests.shapes import as_manifest, shaped
from trueup.plan.holds import adoption_of, creation_of, deletion_of, hold_over
from trueup.plan.ledger import Phase, Record
from trueup.spelling import plural
from trueup.state.store import Store
from trueup.state.values import Condition, Status


def names_kind(word: str, group: str, kind: str) -> bool:
    """As kubectl takes it: `bucket`, `buckets`, `bucket.s3`, `bucket.s3.aws.upbound.io`."""
    name, _, prefix = word.lower().partition(".")
    return name in (kind.lower(), plural(kind)) and (not prefix or f"{group}.".startswith(f"{prefix}."))


@dataclass(frozen=True)
class Query:
    kind: str
    name: str | None
    namespace: str | None

    @classmethod
    def parse(cls, what: str, name: str | None, namespace: str | None) -> "Query":
        kind, slash, inline = what.partition("/")
        if slash and (name or not inline):
            raise typer.BadParameter("give KIND/NAME, or KIND and NAME")
        return cls(kind, inline or name, namespace)

    def has_name(self, key: Key) -> bool:
        # As with kubectl, a namespace does not hide what is cluster-scoped.
        return self.name in (None, key.name) and (
            not key.namespace or self.namespace in (None, key.namespace)
        )

    def matches(self, key: Key) -> bool:
        return self.has_name(key) and (self.kind == "managed" or names_kind(self.kind, key.group, key.kind))

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}" + (f" in {self.namespace}" if self.namespace else "")


def label_filter(selector: str) -> Callable[[dict[str, str]], bool]:
    terms = []
    for term in filter(None, (part.strip() for part in selector.split(","))):
        parts = re.fullmatch(r"(!?)([\w./-]+)|([\w./-]+) *(!=|==?) *([\w.-]*)", term)
        if parts is None:
            raise typer.BadParameter(
                f"{term!r} is not like key=value, key!=value, key or !key", param_hint="-l"
            )
        terms.append(parts)

    def holds(term: re.Match[str], labels: dict[str, str]) -> bool:
        if term[2]:
            return (term[2] in labels) != bool(term[1])
        return (labels.get(term[3]) == term[5]) != (term[4] == "!=")

    return lambda labels: all(holds(term, labels) for term in terms)


@dataclass(frozen=True, kw_only=True)
class Item:
    """A managed resource: wanted, being deleted, or orphaned."""

    key: Key
    manifest: Managed
    status: Status
    record: Record | None

    @property
    def is_orphan(self) -> bool:
        return self.record is not None and self.record.phase is Phase.ORPHANED

    @property
    def cloud_id(self) -> str:
        recorded = self.record and (self.record.external_name or self.record.place.name)
        return self.status.external_name or recorded or self.manifest.external_name or ""


def resources(store: Store) -> Iterator[Item]:
    with store.atomically(write=False):
        desired, statuses, records, holds = store.desired(), store.statuses(), store.records(), store.holds()
    hold = hold_over(holds.values())
    managed = {record.key: record for record in records if record.phase is Phase.MANAGED}

    def held(subject: str) -> Condition | None:
        # The id is of the whole set and changes with it, so it is never stored with one resource.
        if hold and subject in holds and not holds[subject].approved:
            reason = "; ".join(holds[subject].reasons) or hold.reason
            return Condition(False, "Held", f"held: {reason}; to go on, {hold.way_on}")
        return None

    for key, manifest in desired.resources.items():
        status = statuses[key]
        if synced := held(creation_of(key)) or held(adoption_of(key)):
            status = replace(status, synced=replace(synced, since=status.synced.since))
        yield Item(key=key, manifest=manifest, status=status, record=managed.get(key))

    for record in records:
        if departure := record.departure:
            word = "Orphaned" if record.phase is Phase.ORPHANED else "Deleting"
            waiting = held(deletion_of(record))
            reason, message = (waiting.reason, waiting.message) if waiting else (word, departure.note)
            status = Status(
                ready=Condition(False, word, since=departure.time),
                synced=Condition(False, reason, message, departure.time),
                first_seen=departure.time,
            )
            yield Item(key=record.key, manifest=record.manifest, status=status, record=record)


def as_kubernetes(catalog: Catalog, item: Item) -> dict[str, Any]:
    manifest, status, record = item.manifest, item.status, item.record
    kind = catalog[manifest.kind_id].kind
    shown = as_manifest(kind, manifest)
    shown["metadata"] |= {"name": item.key.name, "creationTimestamp": timestamp(status.first_seen)}
    if item.cloud_id:
        shown["metadata"]["annotations"] = {**manifest.annotations, EXTERNAL_NAME_ANNOTATION: item.cloud_id}
    shown["status"] = {
        "atProvider": shaped(kind, manifest.key, manifest.version, status.at_provider),
        "conditions": [as_condition("Ready", status.ready), as_condition("Synced", status.synced)],
    }
    if record and record.departure:
        shown["status"]["removal"] = {
            "cloudId": item.cloud_id,
            "account": record.place.account,
            "region": record.place.region or None,
            "commit": record.departure.commit,
            "author": record.departure.author,
            "time": timestamp(record.departure.time),
        }
    return shown


def as_condition(name: str, condition: Condition) -> dict[str, str]:
    shown = {
        "type": name,
        "status": "Unknown" if condition.status is None else str(condition.status),
        "reason": condition.reason,
        "message": condition.message,
        "lastTransitionTime": timestamp(condition.since) if condition.since else "",
    }
    return {name: value for name, value in shown.items() if value}
