"""A kind that `reviews` has the last word on what differs, and on what cannot change in place."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from trueup.manifests.resolve import merge
from trueup.plan.changes import Action
from trueup.plan.decide import decide
from trueup.plan.facts import Facts
from trueup.plan.present import changes_wanted
from trueup.plan.secret_fields import HIDDEN, changed_secrets
from trueup.reconcile.concealment import revealed, revealed_patch
from trueup.sdk import Connection, FieldChange, Patch, Path, Rejected, Resource, format_path, get_path


class Objection(Rejected):
    """The read went well, and it is the manifest that the kind will not have."""


def reviewed(cloud: Connection, facts: Facts) -> Facts:
    """The kind sees real values and answers with paths alone, so no secret can come back with it."""
    found = facts.found
    unchanged = replace(facts, found=found and replace(found, changes=()))
    if decide(unchanged).action is Action.BLOCKED:
        return facts
    values = facts.resource.values if found else merge(facts.initial, facts.values)
    resource = replace(facts.resource, values=revealed(facts, values), secrets=facts.secrets)
    if found is None:
        _verdicts(cloud, facts, resource, None)
        return facts

    proposed = {it.path: it for it in changes_wanted(facts, found)}
    verdicts = _verdicts(cloud, facts, resource, revealed_patch(facts, proposed.values()))
    # These are added whatever the kind says, since the cloud may show nothing of them.
    resent = {it.path for it in changed_secrets(facts)}
    changes = []
    for path, immutable in verdicts.items():
        if format_path(path) in facts.fingerprints:
            change = FieldChange(path=path, old=HIDDEN, new="(the secret in the store)")
        else:
            change = FieldChange(
                path=path, old=get_path(found.values, path), new=get_path(facts.values, path)
            )
        if immutable or path not in resent:
            changes.append(replace(proposed.get(path, change), immutable=immutable))
    return replace(facts, found=replace(found, changes=tuple(changes)))


def _verdicts(
    cloud: Connection, facts: Facts, resource: Resource[Any], patch: Patch | None
) -> Mapping[Path, bool]:
    try:
        return facts.kind.review(cloud, resource, patch)
    except Rejected as error:
        raise Objection(str(error)) from None
