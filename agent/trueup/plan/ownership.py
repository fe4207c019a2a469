"""Safety rule 5: whose a resource is."""

import re
from dataclasses import dataclass

from trueup.catalog import AnyKind
from trueup.manifests.objects import OWNER_TAG, RESOURCE_TAG, Key
from trueup.plan.facts import Parent
from trueup.plan.ledger import Record, digest
from trueup.sdk import Found, get_path

# Marks have to be valid as a Google Cloud label, the strictest of the clouds' tags.
OWNER_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")


@dataclass(frozen=True)
class Standing:
    ours: bool
    other: str | None = None
    """The other owner, if there is one. Neither ours nor another's is unmarked."""


def resource_mark(key: Key) -> str:
    readable = re.sub(r"[^a-z0-9-]", "-", f"{key.kind.lower()}-{key.name}")
    return f"{readable[:52]}-{digest(*key, length=10)}"


def marks(owner: str, key: Key) -> dict[str, str]:
    return {OWNER_TAG: owner, RESOURCE_TAG: resource_mark(key)}


def tag_of(kind: AnyKind, found: Found | None, tag: str) -> str | None:
    path = kind.schema.tags_path
    value: str | None = get_path(found.values, (*path, tag)) if found and path else None
    return value or None


def standing(
    owner: str | None, kind: AnyKind, found: Found | None, record: Record | None, parent: Parent | None
) -> Standing:
    if marked := tag_of(kind, found, OWNER_TAG):
        return Standing(True) if owner in (None, marked) else Standing(False, marked)
    if parent and (found is None or kind.schema.tags_path is None):
        inherited = standing(owner, parent.kind, parent.found, parent.record, None)
        if inherited.ours or parent.adopted:
            return Standing(True)
        # A parent that was ours and is not any more takes its settings with it.
        if inherited.other or (parent.record and parent.found):
            return inherited
    return Standing(record is not None and found is not None and _vouches(record, kind, found))


def _vouches(record: Record, kind: AnyKind, found: Found) -> bool:
    """Whether this is the resource that the record is about, and not a later one of the same name."""
    if record.uid and found.uid:
        return record.uid == found.uid
    if kind.schema.tags_path and not (kind.named_by_cloud or record.finishing):
        # Its marks were stripped, or someone made another. Nothing tells which.
        return False
    return not record.vanished
