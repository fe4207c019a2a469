"""What a render starts from: the composites' statuses and children, as they last were."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from trueup.compose.inquiry import Answers, Inquiry
from trueup.compose.tree import Branch, Child, Family, Sort, Tree
from trueup.compose.world import Secrets, holder_name
from trueup.manifests.objects import ENCODED_PLACEHOLDER, SECRET_PLACEHOLDER, Key, Managed
from trueup.manifests.shapes import as_manifest, as_object
from trueup.sdk import get_path, with_path

_RANDOM = re.compile(r"\b(rand[A-Z]\w*|randomChoice|uuid\w*|now)\b")


@dataclass(frozen=True, kw_only=True, slots=True)
class Memory:
    shown: Tree
    real: Tree
    """With the values of secrets, so it is never stored."""


def remembered(root: Key, family: Family, inquiry: Inquiry, last: Memory | None, *, changed: bool) -> Memory:
    """From the state, and from the last render, which the state may not have caught up with."""
    # A commit may still rename what has never been made.
    resources = [
        it for it in family.resources(root) if inquiry.ask(Answers.seen, it.key) or not (changed or it.awaits)
    ]
    world = inquiry.answers.world
    secrets = None if world.untrusted else world.secrets
    shown = _stored(root, family, inquiry, resources)
    has_secrets = secrets and any(it.concealed for it in resources)
    real = (
        _stored(root, family, inquiry, [_revealed(it, secrets) for it in resources]) if has_secrets else shown
    )
    if last is None and secrets and root not in family.desired.instances:
        shown = real = _recalled(secrets.recall(holder_name(root)))
    if last is None:
        return Memory(shown=shown, real=real)
    return Memory(shown=_overlaid(shown, last.shown), real=_overlaid(real, last.real))


def worth_keeping(tree: Tree) -> str:
    """What could not be rendered again if the state were lost: random statuses and names, and old names."""
    steps = (step.input for it in tree.values() if it.composition for step in it.composition.steps)
    if not (any(it.keeps_names for it in tree.values()) or _RANDOM.search(str(list(steps)))):
        return ""
    return json.dumps(
        [
            [key, it.status, {name: child.key for name, child in it.children.items()}]
            for key, it in tree.items()
        ]
    )


def to_reveal(shown: Tree, real: Tree) -> Tree:
    """Where the render with secrets starts: with the names and random values that the shown one has drawn."""
    start = {}
    for key, branch in shown.items():
        known = real[key].children if key in real else {}
        children = {
            name: known[name]
            if name in known and known[name].key == child.key and known[name].body.get("kind")
            else replace(child, body=_without_placeholders(child.body))
            for name, child in branch.children.items()
        }
        status = _without_placeholders(branch.status)
        start[key] = Branch(status=status, children=children, resting=branch.resting, ready=branch.ready)
    return start


def _without_placeholders(value: Any) -> Any:
    if isinstance(value, dict):
        kept = {name: _without_placeholders(item) for name, item in value.items()}
        return {name: it for name, it in kept.items() if isinstance(it, dict) or not _is_placeholder(it)}
    return value


def _is_placeholder(value: object) -> bool:
    return SECRET_PLACEHOLDER in str(value) or ENCODED_PLACEHOLDER in str(value)


def _recalled(text: str) -> Tree:
    """Its children are only names, with nothing to observe."""
    return {
        Key(*key): Branch(status=status, children={name: _named(Key(*it)) for name, it in children.items()})
        for key, status, children in json.loads(text or "[]")
    }


def _named(key: Key) -> Child:
    return Child(key=key, sort=Sort.OTHER, body={"metadata": {"name": key.name, "namespace": key.namespace}})


def _stored(root: Key, family: Family, inquiry: Inquiry, resources: list[Managed]) -> Tree:
    children: dict[Key, dict[str, Child]] = defaultdict(dict)
    for manifest in resources:
        assert manifest.composed is not None
        kind = inquiry.answers.library.catalog[manifest.kind_id].kind
        child = Child(key=manifest.key, sort=Sort.MANAGED, body=as_manifest(kind, manifest), kind=kind)
        children[manifest.composed.parent][manifest.composed.name] = child

    instances = [*filter(None, [family.desired.instances.get(root)]), *family.instances(root)]
    for it in instances:
        if it.composed:
            child = Child(key=it.key, sort=Sort.COMPOSITE, body=as_object(it, it.spec))
            children[it.composed.parent][it.composed.name] = child
    return {
        it.key: Branch(status=it.status, children=children[it.key], ready=it.ready)
        for it in instances
        if not it.is_claim
    }


def _revealed(manifest: Managed, secrets: Secrets | None) -> Managed:
    values = manifest.values
    for it in manifest.concealed:
        if secrets and it.fingerprint and get_path(values, it.path) is not None:
            values = with_path(values, it.path, secrets.reveal(it.fingerprint))
    return replace(manifest, values=values)


def _overlaid(stored: Tree, last: Tree) -> Tree:
    merged = dict(stored)
    for key, branch in last.items():
        earlier = stored[key].children if key in stored else {}
        merged[key] = replace(branch, children={**earlier, **branch.children})
    return merged
