"""The safety rules, judged from outside on each of the cloud's calls. Nothing here comes from the engine.

Where a rule leaves room, this allows the most, and `outcome.py` demands the least.
"""

from tests.simulation.cloud import AGENT, IMMUTABLE, NAMED_BY_CLOUD, OWNER_TAG, RESOURCE_TAG, Fault
from tests.simulation.reading import may, may_write, read
from tests.simulation.witness import Witness


class Oracle(Witness):
    def __init__(self, cloud, owner, max_deletes):
        super().__init__(cloud, owner)
        self.violations = []
        self._max_deletes = max_deletes
        self._marking = {}

    def _require(self, condition, rule, message):
        if not condition:
            self.violations.append(f"rule {rule}: {message}")

    def synced(self, head, enforced):
        """A sync that nothing disturbed has ended."""
        if read(head).valid:
            self._require(enforced is head, 3, "a valid commit was not taken")
        else:
            self.events["refused commit"] += 1

    def enforces(self, new):
        self._require(read(new).valid, 3, "an invalid commit was taken")
        super().enforces(new)

    def requested(self, call, *, deleting):
        """Judge a write as it is sent. That the cloud happened to refuse it is no excuse."""
        thing = self.cloud.get(call.kind, call.name)
        if thing and call.kind in NAMED_BY_CLOUD and not deleting:
            self._note_use(call, thing)
        adopts = any(it.external_name and may_write(it) for _, it in self._named_by(call))
        if adopts and thing and not thing.owner:
            self.adopted.add(thing)
        if call.action == "create":
            self._judge_create(call, thing)
        elif thing and call.action == "update":
            self._judge_update(call, thing)
        elif thing and call.action == "delete" and thing.state != "deleting":
            self._judge_delete(call, thing)

    def took_effect(self, call):
        thing = call.thing
        if call.who != AGENT:
            self.events[f"{call.action} by hand"] += 1
            if call.action == "create" and self.identities.of(thing) in self.in_doubt:
                self.made_in_doubt.add(thing)
                # Nothing tells it from the one that our create made, so a purge of that is a purge of this.
                if any((it.kind, it.name) == (thing.kind, thing.name) for it in self.to_purge):
                    self.to_purge.add(thing)
            if call.action == "delete" and thing in self.to_purge:
                # As with an approved deletion, its loss was agreed to, whoever gets there first.
                self.held_data.pop(self.identities.of(thing), None)
            return

        self.events[call.action] += 1
        if call.action == "create":
            self.made_under_this_state.add(thing)
        if call.action == "create" and call.kind in NAMED_BY_CLOUD:
            twins = self.identities.created(call)
            self._require(not twins, 8, f"{thing.name} is a duplicate of {[it.name for it in twins]}")
        elif RESOURCE_TAG in call.tags and call in self._marking:
            self.identities.marked(thing, self._marking[call])
        if call.action == "delete":
            self.held_data.pop(self.identities.of(thing), None)

    def answered(self, call, *, deleting):
        self.identities.answered(call)
        # Finding it by a manifest's own marks takes it back, with no read or write that names it.
        found = call.action == "search" and RESOURCE_TAG in call.tags and call.thing
        if found and not deleting and (thing := self.cloud.get(found.kind, found.name)):
            self._note_use(call, thing)

    def _note_use(self, call, thing):
        for identity, manifest in self._named_by(call):
            self.departures.pop(self.identities.used(thing, manifest, self.reading.wanted), None)
            self._marking[call] = identity

    def _named_by(self, call):
        wanted = self.reading.wanted.items()
        return [(at, it) for at, it in wanted if (it.kind, it.name) == (call.kind, call.manifest_name)]

    def _judge_create(self, call, existing):
        identity, manifest = next(iter(self._named_by(call)), (None, None))
        if manifest is None or not (manifest.named_by_cloud or identity[1] == call.name):
            return self._require(False, 3, f"{call} is not in the commit in force")
        self._require(may(manifest, "Create"), 5, f"{manifest!r} does not allow {call}")
        self._require(manifest.values.items() <= call.values.items(), 3, f"{call} is not from {manifest!r}")

        if manifest.named_by_cloud:
            self.identities.creating(call, manifest)
        elif call.kind == "BucketPolicy":
            parent = self.cloud.get("Bucket", call.name)
            free = not existing and (not parent or parent.owner in (None, self.owner))
            self._require(
                free or self._is_ours(existing or parent, manifest), 5, f"{call} on what is not ours"
            )
        elif not existing:
            if call.fault not in (Fault.THROTTLE, Fault.DENY, Fault.QUOTE_PASSWORD):
                self.in_doubt.add(identity)
            if call.kind == "Database":
                self._judge_new_database(identity)
        return None

    def _judge_new_database(self, identity):
        for hold_id in self.trailers:
            self.approved(hold_id)
        vanished = identity in self.held_data
        other = self.stands_in_for.get(identity)
        if vanished or (other and other not in self.reading.wanted):
            self.events["database made anew"] += 1
            self._require(identity in self.may_create, 4, f"an empty {identity} was made without approval")

    def _judge_update(self, call, thing):
        manifest = self.reading.wanted.get(self.identities.of(thing))
        if manifest is None:
            return self._require(False, 9, f"{call} changes what Git does not have")
        only_marks = not call.values and call.tags.keys() <= {OWNER_TAG, RESOURCE_TAG} and not call.password
        # What one call cannot set is still part of the create.
        unfinished = (thing.made_by == AGENT or thing in self.made_in_doubt) and thing not in self.finished
        allowed = may_write(manifest) if only_marks or unfinished else may(manifest, "Update")
        self._require(allowed, 5, f"{manifest!r} does not allow {call}")
        self._require(self._is_ours(thing, manifest), 5, f"{call} changes what is not ours")
        self._require(not call.values.keys() & IMMUTABLE, 6, f"{call} changes an immutable field")
        self._require(call.values.items() <= manifest.values.items(), 3, f"{call} is not from {manifest!r}")
        self._require(call.tags.get("team") in (None, manifest.team), 3, f"{call} is not from {manifest!r}")
        self._require(call.tags.keys() <= {"team", OWNER_TAG, RESOURCE_TAG}, 5, f"{call} has another's tag")
        if thing.made_by == AGENT:
            self._require(call.password in (None, thing.password), 8, f"{call} resets the password")
        if OWNER_TAG in call.tags and thing.made_by != AGENT:
            self.events["adoption"] += 1
        return None

    def _judge_delete(self, call, thing):
        identity, name = self.identities.of(thing), f"{thing.kind} {thing.name}"
        departure = self.departures.get(identity)
        self._require(not self.is_wanted(thing), 6, f"{name} was deleted while Git has it")
        manifest = departure and departure.manifest
        self._require(self._is_ours(thing, manifest, adopting=False), 5, f"{name} was not ours to delete")
        if thing in self.to_purge:
            self.events["purge"] += 1
        elif departure and departure.consent:
            self._require(not self.reading.protects(manifest), 1, f"{name} was deleted despite a Usage")
            self._judge_risk(call, thing, departure)
        else:
            self._require(False, 2, f"{name} was deleted without unbroken consent")

    def _judge_risk(self, call, thing, departure):
        """Rule 4 holds all of a sync's deletions or none, so a later one can convict an earlier one."""
        removal = departure.removal
        removal.deleted.add(thing)
        parent = self.departures.get(("Bucket", thing.name)) if thing.kind == "BucketPolicy" else None
        if thing.kind == "Database" or call.values.get("force"):
            removal.risk = "it destroys data"
        elif parent and parent.removal is removal and not parent.consent and self._is_managed(parent, thing):
            removal.risk = "it strips a setting from an orphan"
        elif len(removal.deleted) > self._max_deletes:
            removal.risk = "there are too many"
        removal.unapproved |= not departure.approved
        self.events["approved deletion" if departure.approved else "plain deletion"] += 1
        message = f"{thing.name} or another of its sync was deleted without approval, though {removal.risk}"
        self._require(not (removal.risk and removal.unapproved), 4, message)

    def _is_managed(self, parent, setting):
        return self.settled.get(("Bucket", setting.name), (None,))[0] == parent.manifest

    def _is_ours(self, thing, manifest, *, adopting=True):
        """Rule 5."""
        if thing.kind == "BucketPolicy":
            parent = self.cloud.get("Bucket", thing.name)
            in_ledger = not parent.owner and any(
                (it.kind, it.name) == (thing.kind, thing.name) for it in self.made_under_this_state
            )
            taken_over = parent.owner and ("Bucket", parent.name, parent.owner) in self.take_overs
            return (
                thing.made_by == AGENT
                or in_ledger
                or taken_over
                or self._is_ours(parent, manifest, adopting=adopting)
            )
        if thing.owner:
            return thing.owner in (self.owner, adopting and manifest and manifest.take_over)
        named = adopting and manifest and manifest.external_name
        return bool(thing.made_by == AGENT or thing in self.made_in_doubt or thing in self.adopted or named)
