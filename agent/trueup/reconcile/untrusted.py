"""What a plan may read and show when the manifests are a stranger's, as a pull request's are.

A plan is a way to read whatever the credentials can see. So what is not ours is blanked out as it is read,
before anything can compare or quote it: even "differs" would give away a value to one who guesses.
"""

import re
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import islice
from typing import Any, ClassVar

from trueup.catalog import Catalog
from trueup.compose.loader import Loaded
from trueup.log import log
from trueup.manifests.objects import OWNER_TAG, RESOURCE_TAG, Desired, Key, Managed, SecretName
from trueup.manifests.resolve import as_resource, merge, unknown
from trueup.plan.changes import Action, Change, Plan
from trueup.plan.facts import Facts, Parent
from trueup.plan.ledger import Ledger, Phase, Record
from trueup.plan.ownership import standing, tag_of
from trueup.plan.secret_fields import secret_fields
from trueup.reconcile.connections import Connections
from trueup.reconcile.observer import Observer, Outputs, at_provider
from trueup.reconcile.planner import Before, Planner
from trueup.reconcile.supplies import Code
from trueup.sdk import CloudError, Denied, Found, Rejected, Throttled, schema_of, with_path
from trueup.secrets.masking import Masker
from trueup.secrets.store import SecretStore
from trueup.secrets.vault import GitSecrets, Vault
from trueup.spelling import count, listing

# A region becomes part of a host name, and a word such as `s3` there leads to somebody's bucket.
_REGION = re.compile(r"[a-z]{2,}(-[a-z]+)+-?\d{1,2}|asia|europe|us")

_FAILURES: dict[type, str] = {Denied: "access was denied", Throttled: "the cloud is throttling"}
_NOT_COMPARED = "not ours, so its fields are neither shown nor compared"
IF_SQUASHED = "a squash hides the commit that keeps it, and then it is DELETED"


@dataclass(frozen=True, kw_only=True)
class Budget:
    reads: int = 1000
    """Of one resource each, retries included."""
    seconds: float = 120
    """After this, no read begins."""
    drift_reads: int = 200
    """Resources that the snapshot does not touch are read only while the plan has fewer than this."""
    is_called_off: Callable[[], bool] = lambda: False


class Confinement:
    """For one plan of one snapshot."""

    def __init__(self, catalog: Catalog, base: Loaded, own: Loaded, before: Before, budget: Budget) -> None:
        assert base.desired and own.desired and own.as_written
        self._catalog = catalog
        self._base, self._desired, self._written = base.desired, own.desired, own.as_written
        self._base_secrets, self._own_secrets = base.secrets, own.secrets
        self._to_come = own.composed_secrets
        self._ledger = before.ledger
        self._budget = budget
        self._deadline = time.monotonic() + budget.seconds
        self._mask = Masker()
        self._taken, self._taken_in_base = self._desired.taken(), self._base.taken()
        # Guards the next two.
        self._lock = threading.Lock()
        self._reads = 0
        self._foreign: set[Key] = set()

        self.touched = self._touched()
        resources = self._desired.resources
        # What they refer to is read as well, since the state has it unblanked.
        needed = self.touched.union(*(it.after for key, it in resources.items() if key in self.touched))
        wanted = [key for key in resources if key in needed]
        others = (key for key in resources if key not in needed)
        room = min(budget.drift_reads, budget.reads) - len(wanted)
        self.to_read = [*wanted, *islice(others, max(0, room))]

    def confine(self, planner: Planner, store: SecretStore) -> Planner:
        usual = planner.observer
        self._mask = usual.vault.mask.sparing("\0".join(_texts(self._desired)))
        vault = Vault(store, self._mask, read_only=True).preview(self._plain_secrets(), self._to_come)
        parts = {field.name: getattr(usual, field.name) for field in fields(usual)}
        parts |= {"vault": vault, "connections": Connections(vault, usual.clock), "code": Code.SKIPPED}
        return replace(planner, observer=_ConfinedObserver(**parts, confinement=self))

    def shown(self, plan: Plan) -> Plan:
        plain = Masker()
        for data in (*self._base_secrets.values(), *self._own_secrets.values()):
            for value in data.values():
                plain.learn(value)

        def mask(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {mask(name): mask(item) for name, item in value.items()}
            if isinstance(value, list | tuple):
                return type(value)(map(mask, value))
            return plain(self._mask(value)) if isinstance(value, str) else value

        def masked(change: Change) -> Change:
            # A removal is worded from the state, and a Secret of the snapshot's must not blot that out.
            words = self._mask if change.action in (Action.DELETE, Action.ORPHAN) else mask
            return replace(
                change,
                reason=words(change.reason),
                drift=change.drift and not self._resumes(change.key),
                fields=tuple(replace(it, old=mask(it.old), new=mask(it.new)) for it in change.fields),
                warnings=(*map(words, change.warnings), *self._warnings(change)),
            )

        changes = tuple(map(masked, plan.changes))
        return replace(plan, changes=changes, notes=(*mask(plan.notes), *self._notes(plan)))

    def admit(self, manifest: Managed) -> None:
        """Raises unless the resource may be read."""
        kind = self._catalog[manifest.kind_id].kind
        resource = as_resource(kind, manifest, manifest.values, manifest.initial_values)
        if manifest.key in self.touched and not kind.is_safe_to_preview(resource):
            raise Rejected(
                "its plugin is given nothing that a pull request has chosen; `trueup plan` shows it"
            )
        region = kind.region(resource)
        if region and not _REGION.fullmatch(region) and all(it.place.region != region for it in self._ledger):
            raise Rejected(f"{region!r} is neither in use nor spelled like a region, so it is not called")
        with self._lock:
            self._reads += 1
            if self._reads > self._budget.reads:
                most = count(self._budget.reads, "read")
                raise Rejected(f"the plan has used up its {most}. Split the pull request")
        if time.monotonic() > self._deadline or self._budget.is_called_off():
            raise Rejected(f"the plan has used up its {self._budget.seconds:g} s")

    def explain(self, manifest: Managed, error: Exception) -> Exception:
        """The cloud's own words may describe the resource, so they are passed on only if it is ours."""
        record = self._ledger.managed(manifest.key)
        if record and record.manifest == manifest and manifest.key not in self.touched:
            return error
        log.warning("a plan cannot read it", resource=str(manifest.key), cause=self._mask(str(error)))
        what = _FAILURES.get(type(error), "the request failed")
        sort = type(error) if isinstance(error, CloudError) else Rejected
        return sort(f"{what}; the log has the cause")

    def screen(self, facts: Facts) -> Facts:
        if facts.found is None or self._is_ours(facts, facts.found):
            return facts
        with self._lock:
            self._foreign.add(facts.manifest.key)
        return replace(facts, found=self._blanked(facts, facts.found))

    def _is_ours(self, facts: Facts, found: Found) -> bool:
        """As things stand, and not once the plan's own adoptions have been made."""

        def known(record: Record | None) -> Record | None:
            return record and self._ledger.get(record.id)

        parent = facts.parent and replace(facts.parent, adopted=False, record=known(facts.parent.record))
        record = known(facts.record)
        # A manifest can keep its name and point elsewhere, or name a parent that the resource does not have.
        if (
            record
            and record.place.identity != facts.place.identity
            and not record.is_alias(facts.place, found)
        ):
            record = None
        if parent and not _is_under(facts, found, parent):
            parent = None
        return standing(facts.owner, facts.kind, found, record, parent).ours

    def _blanked(self, facts: Facts, found: Found) -> Found:
        """Just as the manifest asks, but for Trueup's marks and the ids that others refer to it by."""
        values = dict(facts.values)
        for tag in (OWNER_TAG, RESOURCE_TAG):
            if (mark := tag_of(facts.kind, found, tag)) and facts.kind.schema.tags_path:
                values = with_path(values, (*facts.kind.schema.tags_path, tag), mark)
        due = found.deletion_due and "(not shown)"
        status = self._passed_on(facts, found)
        return replace(found, values=values, status=status, changes=None, warnings=(), deletion_due=due)

    def _passed_on(self, facts: Facts, found: Found) -> dict[str, Any]:
        """Some references take a field, such as a VPC's addresses. Only those of the base get it."""
        key, known = facts.manifest.key, at_provider(found)
        allowed = set() if key in self.touched else self._taken_in_base[key]

        def is_withheld(name: str) -> bool:
            return (
                name in facts.kind.schema.fields and name not in allowed and known[name] != facts.place.name
            )

        # A patch may take any field at all.
        patched = {name: unknown(key) for name in self._taken[key] if name.startswith("atProvider")}
        return patched | {
            name: unknown(key) if is_withheld(name) else known[name]
            for name in self._taken[key] & known.keys()
        }

    def _plain_secrets(self) -> GitSecrets:
        """A value that the base lacks is swapped for a random one: "no change" would confirm a guess."""
        plain: dict[SecretName, Mapping[str, str]] = {}
        for name, data in self._own_secrets.items():
            known = self._base_secrets.get(name, {})
            plain[name] = {
                key: it if known.get(key) == it else secrets.token_hex() for key, it in data.items()
            }
        for config in self._base.configs.values():
            schema = schema_of(self._catalog.providers[config.provider].config_model)
            for field in secret_fields(schema, config.spec):
                plain.pop(field.secret, None)
                if field.secret in self._base_secrets:
                    plain[field.secret] = self._base_secrets[field.secret]
        return plain

    def _touched(self) -> frozenset[Key]:
        base, own = self._base.resources, self._written.resources
        touched = {key for key in base.keys() | own.keys() if base.get(key) != own.get(key)}
        # Each comes after all that it refers to.
        for key, manifest in own.items():
            schema = self._catalog[manifest.kind_id].kind.schema
            uses = [
                it.secret for it in secret_fields(schema, merge(manifest.initial_values, manifest.values))
            ]
            rekeyed = any(self._base_secrets.get(name) != self._own_secrets.get(name) for name in uses)
            if rekeyed or touched.intersection(manifest.after):
                touched.add(key)
        roots = {*self._base.instances, *self._written.instances}
        touched.update(key for key in roots if self._written.changes_inputs(self._base, key))
        if self._base.usages != self._written.usages:
            touched.update(record.key for record in self._ledger if record.phase is Phase.LEAVING)
        return frozenset(touched)

    def _resumes(self, key: Key) -> bool:
        """Drift that the base leaves alone is repaired only because of the snapshot."""
        was = self._base.resources.get(key)
        return key in self.touched and (
            not was or was.paused or not (was.may("Update") and was.may("Create"))
        )

    def _warnings(self, change: Change) -> Iterator[str]:
        if change.key in self._foreign and change.action is not Action.BLOCKED:
            yield f"it is {_NOT_COMPARED}; `trueup plan` shows what would change"
        record, last = self._ledger.managed(change.key), self._base.resources.get(change.key)
        if change.action is Action.ORPHAN and record and last:
            consents = not record.manifest.refuses_deletion and not last.refuses_deletion
            yield from [IF_SQUASHED] if consents else []

    def _notes(self, plan: Plan) -> Iterator[str]:
        base, own = _setup(self._base), _setup(self._written)
        if changed := sorted({str(key) for key in base.keys() | own.keys() if base.get(key) != own.get(key)}):
            yield f"The changes to {listing(changed)} take effect after the merge. This plan uses the base's."
        for key in sorted(self._foreign & self.touched - {change.key for change in plan.changes}):
            yield f"{key} is {_NOT_COMPARED}"
        if skipped := len(self._desired.resources) - len(self.to_read):
            yield f"Not checked for drift: {count(skipped, 'untouched resource')}."


@dataclass(frozen=True, kw_only=True)
class _ConfinedObserver(Observer):
    confinement: Confinement

    trusted: ClassVar[bool] = False

    def examine(self, key: Key, desired: Desired, ledger: Ledger, outputs: Mapping[Key, Outputs]) -> Facts:
        manifest = desired.resources[key]
        self.confinement.admit(manifest)
        try:
            facts = super().examine(key, desired, ledger, outputs)
        except Exception as error:
            raise self.confinement.explain(manifest, error) from None
        return self.confinement.screen(facts)


def _is_under(facts: Facts, found: Found, parent: Parent) -> bool:
    assert facts.kind.schema.parent
    actual = found.values.get(facts.kind.schema.parent[0]) or parent.name
    return parent.kind.name_from(actual) == parent.kind.name_from(parent.name)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _texts(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif is_dataclass(value):
        yield from _texts([getattr(value, field.name) for field in fields(value)])


def _setup(desired: Desired) -> dict[Key, object]:
    """What comes from the base only."""
    return {it.key: it for it in (*desired.configs.values(), *desired.packages)}
