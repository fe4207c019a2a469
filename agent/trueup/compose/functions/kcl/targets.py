"""What a program's items do to the response, for each `target`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from trueup.compose.functions import emitted
from trueup.compose.functions.emitted import Draft
from trueup.compose.functions.kcl.source import Spec
from trueup.compose.protocol import Fatal, Resource, Result, Severity
from trueup.manifests.plain import Json
from trueup.spelling import did_you_mean, listing

_RESOURCE_NAME = "krm.kcl.dev/composition-resource-name"
_READY = "krm.kcl.dev/ready"
_META_API_VERSION = "meta.krm.kcl.dev/v1alpha1"


def apply(spec: Spec, items: list[Json], draft: Draft) -> None:
    if spec.target == "PatchResources":
        draft.resources |= {each.name: Resource(body=each.base) for each in spec.resources}
    taken: set[str] = set()
    for number, item in enumerate(items, 1):
        try:
            _apply_one(spec.target, item, draft, taken)
        except Fatal as error:
            raise Fatal(f"in item {number} of the output, {error}") from None


def _apply_one(target: str, item: Json, draft: Draft, taken: set[str]) -> None:
    if target == "XR":
        draft.composite = replace(draft.composite, body=_patched(draft.composite.body, item))
    elif target in ("PatchDesired", "PatchResources"):
        _patch(item, draft)
    # Upstream knows these two only under Default, and would otherwise compose them as resources.
    elif item.get("apiVersion") == _META_API_VERSION:
        if emitted.text(item, "kind") not in _COMMANDS:
            raise Fatal(f"the kind must be {listing(_COMMANDS, most=6, word='or')}")
        _COMMANDS[item["kind"]](draft, item)
    elif draft.is_composite(item) and (target == "Default" or not _name(item)):
        draft.merge_status(item)
    else:
        _compose(item, draft, taken, keep_earlier=target == "Resources")


def _name(item: Json) -> str:
    name = emitted.annotations(item).get(_RESOURCE_NAME)
    return emitted.text(emitted.mapping(item, "metadata"), "name") if name is None else str(name)


def _compose(item: Json, draft: Draft, taken: set[str], keep_earlier: bool) -> None:
    name = _name(item)
    body = emitted.without_annotation(item, _RESOURCE_NAME)
    if keep_earlier and name in draft.resources:
        body = draft.resources[name].body | body
    for field in ("apiVersion", "kind"):
        if not emitted.text(body, field):
            raise Fatal(f"{field} is missing; a program lists its resources in `items`")
    if name in taken:
        problem = f"the name {name!r} is used twice" if name else "a second resource has no name"
        raise Fatal(f"{problem}; set metadata.name or the annotation {_RESOURCE_NAME}")
    taken.add(name)
    draft.resources[name] = emitted.with_readiness(Resource(body=body), _READY)


def _patch(item: Json, draft: Draft) -> None:
    name = _name(item)
    if name not in draft.resources:
        raise Fatal(f"there is no resource {name!r} to patch{did_you_mean(name, draft.resources)}")
    patch = dict(emitted.without_annotation(item, _RESOURCE_NAME))
    # These say which resource is meant, and a patch does not change them.
    patch.pop("apiVersion", None)
    patch.pop("kind", None)
    patch["metadata"] = {
        key: value for key, value in emitted.mapping(patch, "metadata").items() if key != "name"
    }
    resource = draft.resources[name]
    draft.resources[name] = emitted.with_readiness(
        replace(resource, body=_patched(resource.body, patch)), _READY
    )


def _patched(base: Any, patch: Any) -> Any:
    """Sets each leaf of the patch, so lists merge by position, and an empty one changes nothing."""
    if isinstance(patch, dict):
        result = dict(base) if isinstance(base, dict) else {}
        return result | {
            name: _patched(result.get(name), value) for name, value in patch.items() if _has_leaf(value)
        }
    if isinstance(patch, list):
        earlier = base if isinstance(base, list) else []
        padded = earlier + [None] * (len(patch) - len(earlier))
        return [_patched(old, new) for old, new in zip(padded, patch, strict=False)] + earlier[len(patch) :]
    return patch


def _has_leaf(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(_has_leaf, value)) if isinstance(value, list) else True


def _add_conditions(draft: Draft, item: Json) -> None:
    for entry in emitted.mappings(item, "conditions"):
        condition = emitted.mapping(entry, "condition")
        if entry.get("force") or all(earlier.type != condition.get("type") for earlier in draft.conditions):
            draft.add_condition(condition, entry.get("target"))


def _add_events(draft: Draft, item: Json) -> None:
    for entry in emitted.mappings(item, "events"):
        event = emitted.mapping(entry, "event")
        severity = emitted.text(event, "type") or "Normal"
        if severity not in ("Normal", "Warning"):
            raise Fatal("the type of an event must be Normal or Warning")
        message, reason = emitted.text(event, "message"), emitted.text(event, "reason")
        draft.results.append(Result(severity=Severity(severity), message=message, reason=reason))


_COMMANDS: dict[str, Callable[[Draft, Json], None]] = {
    "CompositeConnectionDetails": Draft.add_connection_details,
    "Conditions": _add_conditions,
    "Context": Draft.merge_context,
    "Events": _add_events,
    "ExtraResources": Draft.require,
    "RequiredResources": Draft.require,
}
