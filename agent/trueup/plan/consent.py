"""Safety rules 1 and 2: whether a resource that has left Git may be deleted."""

import re
from collections.abc import Iterable

from trueup.catalog import AnyKind
from trueup.manifests.files import ParsedFile
from trueup.manifests.managed import Draft
from trueup.manifests.objects import Managed
from trueup.manifests.resolve import as_resource
from trueup.plan.ledger import Record


def why_kept(
    record: Record, kind: AnyKind, last_accepted: Managed | None, later: Iterable[ParsedFile]
) -> str | None:
    """Why it must be orphaned; None only if every version since the one last applied asked for deletion."""
    if reason := record.manifest.refuses_deletion:
        if last_accepted and not last_accepted.refuses_deletion:
            return "the version that asked for deletion was never applied"
        return reason
    if last_accepted and (reason := last_accepted.refuses_deletion):
        return reason

    names = {record.key.name, record.manifest.key.name, record.external_name, record.place.name}
    words = [set(re.findall(r"[\w.-]+", name, re.ASCII)) for name in names if name]
    for file in later:
        versions = [draft for draft in file.drafts if _is_version_of(record, kind, draft)]
        for draft in versions:
            if reason := draft.manifest.refuses_deletion:
                return f"in a commit before its removal, {reason}"
        if any(name <= file.words for name in words):
            return "a commit before its removal has a version that cannot be read, so its consent is in doubt"
    return None


def _is_version_of(record: Record, kind: AnyKind, draft: Draft) -> bool:
    """By its name in Git or in the cloud, so that a rename on the way hides nothing. Doubt says yes."""
    manifest = draft.manifest
    if manifest.kind_id != record.place.kind_id:
        return False
    if manifest.key in (record.key, record.manifest.key):
        return True
    ours, theirs = record.manifest.composed, manifest.composed
    if ours and theirs and (ours.root, ours.name) == (theirs.root, theirs.name):
        return True
    if not draft.valid:
        return False
    if manifest.external_name and manifest.external_name == record.external_name:
        return True
    # What its references lead to cannot be told from one file, so they are taken to be the same.
    filled = {
        str(it.path[2]): record.values.get(str(it.path[2])) for it in draft.pointers if len(it.path) == 3
    }
    resource = as_resource(kind, manifest, {**filled, **manifest.values}, manifest.initial_values)
    name = kind.identify(resource)
    if name is None:
        return manifest.values == record.manifest.values
    return name == record.place.name
