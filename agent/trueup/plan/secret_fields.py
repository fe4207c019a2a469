"""What the planner can say of secret fields, knowing only whether each is there and has changed."""

from collections.abc import Iterator
from dataclasses import dataclass

from trueup.manifests.objects import SecretName
from trueup.plan.facts import Facts
from trueup.sdk import FieldChange, Path, Schema, Values, format_path, get_path

HIDDEN = "(secret)"


@dataclass(frozen=True, kw_only=True)
class SecretField:
    path: Path
    secret: SecretName
    key: str
    generated: bool
    publish: tuple[str, ...]

    @property
    def name(self) -> str:
        return format_path(self.path)

    @property
    def source(self) -> str:
        return f"{self.secret}/{self.key}"


def secret_fields(schema: Schema, values: Values) -> Iterator[SecretField]:
    for path, marker, ref in schema.secret_refs(values):
        yield SecretField(
            path=path,
            secret=SecretName(ref["namespace"], ref["name"]),
            key=ref["key"],
            generated=bool(marker.generate_if and get_path(values, (*path[:-1], marker.generate_if))),
            publish=marker.publish,
        )


def changed_secrets(facts: Facts) -> Iterator[FieldChange]:
    """The cloud never shows a secret, so a change is one from what we last sent. Code tells for itself."""
    record = facts.record
    for field in () if facts.kind.runs_code else secret_fields(facts.kind.schema, facts.values):
        now = facts.fingerprints.get(field.name)
        if record is None or now is None:
            continue
        sent = record.fingerprints.get(field.name)
        if sent is None:
            changed = get_path(record.values, field.path) is None
        else:
            changed = sent != now and (sent == "" or _key_id(sent) == _key_id(now))
        if changed:
            yield FieldChange(path=field.path, old=HIDDEN if sent else None, new="(new secret)")


def sent_secrets(facts: Facts) -> dict[str, str]:
    """The fingerprints to keep. With nothing to compare, the store is trusted: no password is reset."""
    changed = {format_path(change.path) for change in changed_secrets(facts)}
    earlier = facts.record.fingerprints if facts.record else {}
    sent = {}
    for name, now in facts.fingerprints.items():
        # An empty fingerprint says that whatever the store comes to hold has yet to be sent.
        sent[name] = earlier.get(name, "") if now is None or name in changed else now
    return sent


def lost_secrets(facts: Facts) -> str:
    for field in secret_fields(facts.kind.schema, facts.values):
        if facts.fingerprints.get(field.name) is None:
            return (
                f"the secret {field.source} of {field.name} is not in the secret store. The password was"
                " not reset; restore the secret, or write a new value there to have it set"
            )
    if facts.lost_keys:
        return (
            f"the connection secret {facts.manifest.connection_secret} lacks {facts.lost_keys[0]}, which the"
            f" cloud tells only once. Restore it, or delete {facts.place.name} by hand to have a new one made"
        )
    return ""


def _key_id(fingerprint: str) -> str:
    return fingerprint.partition(":")[0]
