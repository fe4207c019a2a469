"""The plan of an update, which changes what Git sets and leaves all else as the cloud has it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from trueup import sdk
from trueup_tofu.failures import objection
from trueup_tofu.kinds.fields import SECRET_REF
from trueup_tofu.kinds.keeping import Kept
from trueup_tofu.kinds.model import Model
from trueup_tofu.protocol.client import Planned, Plugin
from trueup_tofu.protocol.schema import Attribute, Block, Type
from trueup_tofu.protocol.values import UNKNOWN, Object, map_objects, same
from trueup_tofu.spelling import by_field, camel


class Update:
    def __init__(self, plugin: Plugin, model: Model, resource: sdk.Resource[Any], patch: sdk.Patch) -> None:
        self._plugin, self._model, self._resource = plugin, model, resource
        self._changes = list(patch.changes)
        kept: Kept = patch.found.raw
        self._prior = kept.state
        self._pinned: set[str] = set()

        self.plan = self._planned()
        if kept.imported and self._assume_unreadable():
            self.plan = self._planned()
        if self._keep_dropped_immutables() | self._pin_defaults():
            self.plan = self._planned()

    @property
    def verdicts(self) -> dict[sdk.Path, bool]:
        """Each path that differs, and whether it is immutable."""
        proposed, tags = [it.path for it in self._changes], camel(self._model.tags or "")
        others = (it for it in _leaves(self._model.schema, self._resource.values) if it[0] != tags)
        paths = [it for it in dict.fromkeys([*proposed, *others]) if it[0] == tags or self._differs(it)]
        fixed = self._fixed()
        verdicts = {path: any(_overlap(path, it) for it in fixed) for path in paths}
        return verdicts | {it: True for it in fixed if not any(_overlap(path, it) for path in paths)}

    @property
    def changes_nothing(self) -> bool:
        return same(self._model.block.type, self.plan.values, self._prior.values)

    def validate(self) -> None:
        """Only what is said of the fields that change counts, since the manifest may leave others out."""
        changed = {_attribute(self._model.block, path[0]).name for path in self.verdicts}
        given = self._given()
        config = {
            name: value
            for name, value in (self.plan.config or {}).items()
            if name in given or self._model.block.attributes[name].required
        }
        wrong = self._plugin.objections(self._model.type, config) if changed else ()
        if relevant := [it for it in wrong if it.path[:1] and it.path[0] in changed]:
            raise objection(relevant)

    def _given(self) -> Object:
        values = self._resource.values
        for change in self._changes:
            if not _is_secret(change.path):
                values = sdk.with_path(values, change.path, change.new)
        return self._model.config(replace(self._resource, values=values), named=False)

    def _planned(self) -> Planned:
        block, prior, given = self._model.block, self._prior.values, self._given()
        resent = {_attribute(block, it.path[0]).name for it in self._changes if _is_secret(it.path)}
        config = {
            name: _overlaid(it, prior.get(name), given, resend=name in resent)
            for name, it in block.attributes.items()
        }
        config |= {name: _carried(block.attributes[name], prior[name]) for name in self._pinned}
        plan = self._plugin.plan(self._model.type, self._prior, config)
        # The older plugin library may transform a value once more that it has transformed before.
        unasked = [name for name, it in block.attributes.items() if name not in given and not it.computed]
        carried = {name: prior[name] for name in unasked if prior.get(name) is not None}
        return replace(plan, values=(plan.values or {}) | carried)

    def _assume_unreadable(self) -> bool:
        """An import lacks what only a create is told. Unless a read says otherwise, that is as planned."""
        prior, planned = self._prior.values, self.plan.values or {}
        names = {_attribute(self._model.block, path[0]).name for path in self._fixed()}
        assumed = {it: planned[it] for it in names if prior.get(it) is None and planned[it] is not UNKNOWN}
        if assumed:
            state = self._plugin.read(self._model.type, replace(self._prior, values=prior | assumed))
            read = {name: state.values[name] for name in assumed} if state else {}
            self._prior = replace(self._prior, values=prior | read)
        return bool(assumed)

    def _keep_dropped_immutables(self) -> bool:
        """What Git no longer sets stays as it is, if going back would replace the resource."""
        fixed, before = self._fixed(), len(self._changes)
        self._changes = [
            it
            for it in self._changes
            if sdk.get_path(self._resource.values, it.path) is not None
            or it.path[0] == camel(self._model.tags or "")
            or not any(_overlap(it.path, path) for path in fixed)
        ]
        return len(self._changes) < before

    def _pin_defaults(self) -> bool:
        """The newer plugin library puts an attribute back to its default if it is not given."""
        given, prior, planned = self._given(), self._prior.values, self.plan.values or {}
        self._pinned = {
            name
            for name, it in self._model.block.attributes.items()
            if it.optional and it.computed and name not in given and name not in self._model.left_out
            if prior.get(name) is not None and planned[name] is not UNKNOWN
            if not same(it.type, planned[name], prior[name])
        }
        return bool(self._pinned)

    def _fixed(self) -> list[sdk.Path]:
        """The fields for which the plugin would replace the resource."""
        paths = dict.fromkeys(_as_field(self._model.block, it) for it in self.plan.replace)
        fields = [it for it in paths if it and it[0] in self._model.schema.fields and self._differs(it)]
        given = self._given()
        asked = [it for it in fields if _attribute(self._model.block, it[0]).name in given]
        # Once it means to replace, the plugin takes all that the cloud has chosen for unknown.
        return asked or fields or [it for it in paths if it and self._differs(it)]

    def _differs(self, path: sdk.Path) -> bool:
        kind, was = _at(self._model.block, self._prior.values, path)
        now = _at(self._model.block, self.plan.values, path)[1]
        # A block may say something just by being there.
        return not same(kind, was, now) or (kind[0] == "object" and (was is None) != (now is None))


def _overlaid(attribute: Attribute, was: Any, given: Object, *, resend: bool) -> Any:
    if not attribute.settable or attribute.write_only:
        return None
    if attribute.name not in given:
        return None if attribute.computed else _carried(attribute, was)
    value, inner = given[attribute.name], attribute.block
    if attribute.sensitive:
        # With nothing to compare it to, a password is never reset.
        return value if was or resend else was
    if value is None or value is UNKNOWN:
        return value
    if inner and attribute.holds_one:
        item = _overlaid_block(inner, _one(was) or {}, _one(value), resend=resend)
        return [item] if item is not None and attribute.nesting in ("list", "set") else item
    if attribute.type[0] == "map" and isinstance(attribute.type[1], str):
        return {key: item for key, item in ((was or {}) | value).items() if item is not None} or None
    return value


def _overlaid_block(block: Block, was: Object, given: Object, *, resend: bool) -> Object | None:
    """None if Git has dropped so much of it that nothing of it can stand."""
    item = {name: _overlaid(it, was.get(name), given, resend=resend) for name, it in block.attributes.items()}
    if given and _only_clears(given):
        lacks_required = any(it.required and item[name] is None for name, it in block.attributes.items())
        return None if lacks_required or not any(item.values()) else item
    return item


def _only_clears(value: Any) -> bool:
    members = list(value.values()) if isinstance(value, dict) else value
    return value is None or (isinstance(members, list) and bool(members) and all(map(_only_clears, members)))


def _carried(attribute: Attribute, was: Any) -> Any:
    inner = attribute.block
    if inner is None:
        return was

    def settable(item: Object) -> Object:
        return {name: _carried(it, item.get(name)) for name, it in inner.attributes.items() if it.settable}

    return map_objects(attribute, was, settable)


def _leaves(schema: sdk.Schema, values: sdk.Values) -> Iterator[sdk.Path]:
    for name, value in values.items():
        field = schema.fields.get(name)
        if field is None or field.has(sdk.Unobserved):
            continue
        if field.shape is sdk.Shape.MAP:
            yield from ((name, key) for key in value)
        elif field.shape is sdk.Shape.BLOCK and field.block and value and not field.has(sdk.Secret):
            yield from ((name, *rest) for rest in _leaves(field.block, value))
        else:
            yield (name,)


def _at(block: Block, values: Any, path: sdk.Path) -> tuple[Type, Any]:
    """The type and the value of a field. A list counts whole."""
    attribute = _attribute(block, path[0])
    value = values if values is None or values is UNKNOWN else values.get(attribute.name)
    if attribute.block and attribute.holds_one and not attribute.sensitive:
        return (
            _at(attribute.block, _one(value), path[1:]) if path[1:] else (attribute.block.type, _one(value))
        )
    if path[1:] and attribute.type[0] == "map" and value is not UNKNOWN:
        return attribute.type[1], (value or {}).get(path[1])
    return attribute.type, value


def _as_field(block: Block, path: sdk.Path) -> sdk.Path:
    attribute = block.attributes.get(str(path[0])) if path else None
    if attribute is None or path == ("id",):
        return ()
    if attribute.sensitive:
        return (camel(attribute.name) + SECRET_REF,)
    if attribute.block and attribute.holds_one:
        rest = path[2:] if attribute.nesting in ("list", "set") else path[1:]
        return camel(attribute.name), *_as_field(attribute.block, rest)
    return (camel(attribute.name),)


def _attribute(block: Block, field: str | int) -> Attribute:
    attributes = by_field(block)
    return attributes.get(str(field)) or attributes[str(field).removesuffix(SECRET_REF)]


def _one(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value


def _is_secret(path: sdk.Path) -> bool:
    return str(path[-1]).endswith(SECRET_REF)


def _overlap(one: sdk.Path, other: sdk.Path) -> bool:
    return one[: len(other)] == other[: len(one)]
