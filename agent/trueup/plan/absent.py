"""What to do about a resource that Git wants and the cloud does not show."""

from dataclasses import replace

from trueup.catalog import AnyKind
from trueup.manifests.objects import EXTERNAL_NAME_ANNOTATION, TAKE_OVER_ANNOTATION
from trueup.manifests.resolve import merge
from trueup.plan.changes import Action, Change, FieldDiff
from trueup.plan.diff import claims_for, leaves
from trueup.plan.facts import Decision, Facts, blocked
from trueup.plan.ledger import Record, digest
from trueup.plan.ownership import standing
from trueup.plan.secret_fields import HIDDEN, secret_fields
from trueup.sdk import UNANSWERED, Secret, format_path


def settling_time(kind: AnyKind) -> float:
    """For how long after a create a read may still miss it. A name that is ours to pick guards itself."""
    return 30.0 if kind.named_by_cloud else 5.0


def record_id(facts: Facts) -> str:
    if facts.kind.named_by_cloud:
        return digest(*facts.manifest.key, facts.place.identity, facts.now, length=20)
    return digest(facts.place.identity, length=20)


def first_record(facts: Facts) -> Record:
    """For a resource that Trueup meets, and did not create."""
    return Record(
        id=record_id(facts),
        key=facts.manifest.key,
        place=facts.place,
        manifest=facts.manifest,
        commit=facts.commit,
        values=dict(facts.resource.values),
    )


def secret_conflict(facts: Facts) -> str | None:
    ours = (facts.place.identity, facts.record.place.identity if facts.record else None)
    if facts.secret_holder is None or facts.secret_holder in ours:
        return None
    return (
        f"the connection secret {facts.manifest.connection_secret} belongs to {facts.secret_holder},"
        " which may still be in use. Choose another name, or remove that secret from the store"
    )


def decide_absent(facts: Facts) -> Decision:
    manifest, record = facts.manifest, facts.record
    if manifest.paused:
        return Decision(note="does not exist")
    if facts.observe_only and manifest.may("Create"):
        return Decision(note="does not exist, and would be created")
    if reason := _obstacle(facts):
        return Decision(change=blocked(manifest, reason), not_before=_parent_settled_at(facts))

    # The connection secret outlives the state, so it can tell that a database existed when nothing else can.
    existed = record.seen or record.made if record else facts.secret_holder is not None
    existed = existed or bool(facts.blank and facts.blank.losses)
    existed = existed or (record is None and facts.resource.memo not in ("", UNANSWERED))
    if facts.in_doubt:
        return _ask_first(facts, Change.of(Action.CREATE, manifest, "added in Git", fields=_fields(facts)))
    reason = "drift: it is gone from the cloud" if existed else "added in Git"
    return Decision(
        change=Change.of(Action.CREATE, manifest, reason, fields=_fields(facts), drift=existed),
        record=_intent(facts),
        risk=_risk(facts, existed) if facts.kind.keeps_data(facts.values) else None,
        not_before=_settled_at(facts),
    )


def _fields(facts: Facts) -> tuple[FieldDiff, ...]:
    if facts.blank and facts.blank.changes is not None:
        return tuple(FieldDiff(path=format_path(it.path), old=None, new=it.new) for it in facts.blank.changes)
    return tuple(
        FieldDiff(path=format_path(leaf.path), old=None, new=HIDDEN if leaf.field.has(Secret) else value)
        for leaf, value in leaves(facts.kind.schema, merge(facts.initial, facts.values), every=True)
    )


def _risk(facts: Facts, existed: bool) -> str | None:
    key, other = facts.manifest.key, facts.manifest.takes_over_from
    if not facts.kind.runs_code:
        return f"{key} existed and has vanished, so creating it gives an empty one" if existed else None
    # What code has made is known only from its state, so it may all be there still.
    anew = "so all that it has made would be made a second time"
    if existed:
        return f"the state of {key} existed and has vanished, {anew}"
    return f"{key} is taken over from {other!r}, whose state of it is not here, {anew}" if other else None


def _ask_first(facts: Facts, change: Change) -> Decision:
    """Safety rule 8 cannot be kept, so somebody has to look."""
    risk = (
        f"a create of {facts.manifest.key} went unanswered, and Trueup cannot tell whether it exists. If it"
        f" does, give its id in the annotation {EXTERNAL_NAME_ANNOTATION}; approve only if it does not"
    )
    # Tags may yet turn up in a search.
    not_before = _settled_at(facts) if facts.kind.schema.tags_path else 0
    return Decision(change=change, record=_intent(facts), risk=risk, not_before=not_before)


def _obstacle(facts: Facts) -> str | None:
    manifest, parent = facts.manifest, facts.parent
    if not manifest.may("Create"):
        return f"{facts.place.name} does not exist, and its managementPolicies do not allow Create"
    if facts.kind.named_by_cloud and manifest.external_name:
        return (
            f"{manifest.external_name} does not exist; to create a new one, drop {EXTERNAL_NAME_ANNOTATION}"
        )
    if parent and parent.found is None:
        return f"its {parent.kind.name} {parent.name} does not exist"

    whose = standing(facts.owner, facts.kind, None, None, parent)
    other = whose.other
    if parent and parent.record and not (whose.ours or other):
        return f"its {parent.kind.name} {parent.name} is no longer marked as ours"
    if parent and other and other != manifest.takes_over_from:
        return (
            f"its {parent.kind.name} {parent.name} belongs to the owner {other!r};"
            f" to add this to it all the same, annotate it `{TAKE_OVER_ANNOTATION}: {other}`"
        )
    for field in secret_fields(facts.kind.schema, merge(facts.initial, facts.values)):
        if facts.fingerprints.get(field.name) is None and not field.generated:
            return f"{field.name} needs the secret {field.source}, which is not in the secret store"
    return secret_conflict(facts)


def _settled_at(facts: Facts) -> float:
    """Safety rule 8: the time from which not finding it means that no earlier create went through."""
    record, kind = facts.record, facts.kind
    if record is None:
        # A state that was lost just now may have held an intent.
        return facts.state_began + settling_time(kind) if kind.named_by_cloud else 0
    # Even if it has been seen, since that may have been in the create's own answer.
    return 0 if record.intent_at is None else record.intent_at + settling_time(kind)


def _parent_settled_at(facts: Facts) -> float:
    """A parent that we have only just made may be missing from a read."""
    parent = facts.parent
    if parent and parent.found is None and parent.record and parent.record.intent_at:
        return parent.record.intent_at + settling_time(parent.kind)
    return 0


def _intent(facts: Facts) -> Record:
    record = facts.record
    retrying = record and not (record.seen or record.made) and record.token and record.external_name is None
    # A new token gives the next doubt a hold id of its own.
    retrying = retrying and not facts.in_doubt
    return Record(
        id=record.id if record else record_id(facts),
        key=facts.manifest.key,
        place=replace(facts.place, name=None) if facts.kind.named_by_cloud else facts.place,
        manifest=facts.manifest,
        commit=facts.commit,
        values=dict(facts.resource.values),
        claims=claims_for(
            facts.kind.schema, facts.values, record.claims if record and retrying else (), None
        ),
        concealed=facts.manifest.concealed,
        needs=facts.needs,
        intent_at=facts.now,
        token=record.token if record and retrying else digest(*facts.manifest.key, facts.now, length=32),
        finishing=True,
    )
