"""OpenTofu's plan in the engine's terms: what changes, by address and field, and what would be lost."""

import json
import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from trueup import sdk
from trueup_tofu.workspace.data import holds_data
from trueup_tofu.workspace.hiding import HIDDEN, Secrets, marked_texts, texts_in
from trueup_tofu.workspace.keeping import State

UNKNOWN = "(known once it is applied)"

# Any other action is a loss, even one that a later OpenTofu brings.
_HARMLESS = {"no-op", "read", "create", "update"}
_CONNECTION_KEY = re.compile(r"[\w-]{1,253}", re.ASCII)

Json = Mapping[str, Any]


class Judged:
    def __init__(self, plan: Json, state: State, given: Secrets, *, is_veiled: bool) -> None:
        self._plan, self._state = plan, state
        self._resources = [it for it in plan.get("resource_changes", ()) if it["mode"] == "managed"]
        self._outputs: Json = plan.get("output_changes", {})

        declared = sdk.get_path(plan, ("configuration", "root_module", "variables")) or {}
        values = {name: it.get("value") for name, it in plan.get("variables", {}).items()}
        sensitive = {name for name, it in declared.items() if it.get("sensitive")}
        self.is_veiled = is_veiled or bool(given.variables & values.keys() - sensitive)
        """A secret that is not declared as sensitive could be anywhere, in any form. So no value is shown."""

        self._given = given.with_texts(texts_in([values.get(name) for name in given.variables]))
        self.secrets = self._given.with_texts(
            [*texts_in([values.get(name) for name in sensitive]), *self._marked(), *state.sensitive_texts()]
        )

    @property
    def addresses(self) -> frozenset[str]:
        return frozenset(it["address"] for it in self._resources)

    @property
    def objects(self) -> list[str]:
        """The addresses of what exists, fit to be shown."""
        return [self._address(it) for it in self._resources if it["change"].get("before") is not None]

    @property
    def creates(self) -> tuple[str, ...]:
        return tuple(it["address"] for it in self._resources if "create" in it["change"]["actions"])

    def changes(self) -> Iterator[sdk.FieldChange]:
        for it in self._resources:
            yield from self._of_resource(it)
        for name, change in self._outputs.items():
            if change["actions"] != ["no-op"]:
                fields = list(self._fields(("outputs", name), change))
                yield from fields or [sdk.FieldChange(path=("outputs", name), old=None, new="updated")]

    def losses(self, in_doubt: frozenset[str], why: str, occasion: str) -> Iterator[sdk.Loss]:
        for it in self._resources:
            if verb := _harm(it):
                copy = "an old copy of " if it.get("deposed") else ""
                yield self._loss(f"{verb} {copy}{self._address(it)}", it)
            elif it["address"] in in_doubt and it["change"]["actions"] == ["create"]:
                yield self._loss(f"may create {self._address(it)} a second time, since {why}", it, occasion)
        creates = set(self.creates)
        for it in self._plan.get("resource_drift", ()):
            if it["mode"] != "managed" or it["change"]["actions"] != ["delete"]:
                continue
            # Safety rule 4: an empty database must not quietly take a full one's place.
            if holds_data(it["type"]) and it["address"] in creates:
                yield self._loss(f"creates an empty {self._address(it)}, which existed and has vanished", it)
            else:
                what = f"forgets {self._address(it)}, which it no longer finds"
                yield self._loss(what, it, vanished=True)

    def public_outputs(self) -> dict[str, Any]:
        """What is sensitive is left out, even if it only becomes so with this plan."""
        return {
            name: HIDDEN if self._given.are_in(it["value"]) else it["value"]
            for name, it in self._state.outputs.items()
            if not it.get("sensitive") and not self._outputs.get(name, {}).get("after_sensitive")
        }

    def connection(self) -> dict[str, str]:
        values = {name: it["value"] for name, it in self._state.outputs.items()}
        return {
            name: value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
            for name, value in values.items()
            if _CONNECTION_KEY.fullmatch(name)
        }

    def _loss(self, what: str, resource: Json, occasion: str = "", *, vanished: bool = False) -> sdk.Loss:
        # Every run raises the serial, so the same loss a second time is another one.
        parts = (
            self._state.lineage,
            self._state.serial,
            resource["address"],
            resource.get("deposed"),
            occasion,
        )
        return sdk.Loss(what=what, which=sha256(repr(parts).encode()).hexdigest(), vanished=vanished)

    def _of_resource(self, resource: Json) -> Iterator[sdk.FieldChange]:
        change, path = resource["change"], ("resources", self._address(resource))
        actions, verb = change["actions"], _harm(resource)
        fields = list(self._fields(path, change)) if {"create", "update"} & {*actions} else []
        if verb:
            forced = (
                self.secrets.masked(sdk.format_path(tuple(it))) for it in change.get("replace_paths", ())
            )
            cause = "it is tainted" if resource.get("action_reason") == "replace_because_tainted" else ""
            cause = ", ".join(forced) or cause
            word = {"replaces": "replaced", "destroys": "destroyed"}.get(verb, "forgotten")
            yield sdk.FieldChange(path=path, old="exists", new=f"{word} ({cause})" if cause else word)
        elif "importing" in change:
            yield sdk.FieldChange(path=path, old=None, new="imported")
        elif "previous_address" in resource:
            yield sdk.FieldChange(path=path, old=self._address(resource, "previous_address"), new="moved")
        elif actions == ["create"] or (actions == ["update"] and not fields):
            yield sdk.FieldChange(path=path, old=None, new=f"{actions[0]}d")
        yield from fields

    def _fields(self, path: sdk.Path, change: Json) -> Iterator[sdk.FieldChange]:
        sides = ("before", "after", "after_unknown", "before_sensitive", "after_sensitive")
        for it in self._differences(path, *map(change.get, sides)):
            # What the cloud will pick for a new object says nothing.
            if it.new != UNKNOWN or path[0] == "outputs" or "create" not in change["actions"]:
                yield it

    def _differences(
        self, path: sdk.Path, old: Any, new: Any, unknown: Any, *marks: Any
    ) -> Iterator[sdk.FieldChange]:
        if old == new and not _has_mark(unknown):
            return
        is_hidden = self.is_veiled or any(map(_has_mark, marks)) or self.secrets.are_in([old, new])
        before = HIDDEN if is_hidden and old is not None else old
        if unknown is True:
            yield sdk.FieldChange(path=path, old=before, new=UNKNOWN)
            return
        steps = _steps(old, new, unknown)
        # The keys of a map may be secret too; an object's attributes are not.
        is_whole = any(it is True for it in marks) or (self.is_veiled and path[0] == "outputs")
        is_object = len(path) == 2 and path[0] == "resources"
        if steps and (is_object or not (is_whole or self.is_veiled or self.secrets.are_in(steps))):
            for step in steps:
                parts = (
                    it if it is True else sdk.get_path(it, (step,)) for it in (old, new, unknown, *marks)
                )
                yield from self._differences((*path, step), *parts)
        elif is_hidden:
            yield sdk.FieldChange(path=path, old=before, new=None if new is None else "(new secret)")
        elif old is not None or new not in ([], {}):
            yield sdk.FieldChange(path=path, old=old, new=new)

    def _address(self, resource: Json, field: str = "address") -> str:
        return re.sub(r'\["(?:[^"\\]|\\.)*"\]', lambda key: self.secrets.masked(key[0]), resource[field])

    def _marked(self) -> Iterator[str]:
        resources = (*self._plan.get("resource_changes", ()), *self._plan.get("resource_drift", ()))
        for change in (*(it["change"] for it in resources), *self._outputs.values()):
            for side in ("before", "after"):
                yield from marked_texts(change.get(side), change.get(f"{side}_sensitive"))


def _harm(resource: Json) -> str | None:
    actions = set(resource["change"]["actions"])
    if actions <= _HARMLESS:
        return None
    return "replaces" if "create" in actions else "forgets" if actions == {"forget"} else "destroys"


def _steps(old: Any, new: Any, unknown: Any) -> list[str | int]:
    """The parts to compare one by one. A list of plain values is shown whole."""
    sides = [it for it in (old, new) if it is not None]
    if all(isinstance(it, dict) for it in sides):
        return sorted({key for it in (*sides, unknown) if isinstance(it, dict) for key in it})
    if all(isinstance(it, list) and all(isinstance(item, dict) for item in it) for it in sides):
        return list(range(max(map(len, sides))))
    return []


def _has_mark(marks: Any) -> bool:
    if isinstance(marks, dict | list):
        return any(map(_has_mark, marks.values() if isinstance(marks, dict) else marks))
    return marks is True
