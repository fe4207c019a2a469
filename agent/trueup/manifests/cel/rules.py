"""Which rules of a schema apply to which values, and what a rule that fails has to say."""

import re
from collections.abc import Iterator
from typing import Any

from trueup.manifests.cel.process import Question, ask
from trueup.manifests.cel.source import selections, spellings
from trueup.manifests.openapi.formats import FORMATS
from trueup.manifests.openapi.structure import ANYTHING, INT_OR_STRING, LIST_KEYS, RULES, element, member
from trueup.manifests.openapi.values import ValueReader
from trueup.manifests.plain import Json
from trueup.sdk import Path, format_path
from trueup.spelling import did_you_mean

_LONGEST = 10_000
_TYPES = {"boolean": "bool", "integer": "int", "number": "double", "string": "string"}
_PARSED = {"byte": "bytes", "date": "timestamp", "date-time": "timestamp", "duration": "duration"}
_STEP = re.compile(r"\.([^.\[\]]+)|\['((?:[^'\\]|\\.)*)'\]")


def check(reader: ValueReader, schema: Json) -> None:
    """Report the rules that Kubernetes would not compile."""
    asked: list[tuple[Path, Question]] = []
    for path, rule, owner, matched in _declared(schema, (), matched=True):
        for name in ("rule", "messageExpression"):
            if name not in rule:
                continue
            if problem := _misnamed(rule[name], owner):
                reader.error((*path, name), problem)
            else:
                question = Question(rule[name], _type(owner), rule.get("optionalOldSelf", False))
                asked.append(((*path, name), question))
        if not matched and _is_transition(rule):
            reader.error((*path, "rule"), "cannot use oldSelf in a list, unless its list type is map")
        if rule.get("optionalOldSelf") and not _is_transition(rule):
            reader.error((*path, "optionalOldSelf"), "has no effect, since the rule does not use oldSelf")
        if _field_path(rule, owner) is None:
            reader.error((*path, "fieldPath"), "must lead to a field of the schema, as in .a.b or .a['b']")

    for (path, _), answer in zip(asked, ask([question for _, question in asked]), strict=False):
        wanted, words = ("BOOL", "true or false") if path[-1] == "rule" else ("STRING", "a string")
        if answer.type == "ERROR":
            reader.error(path, f"does not compile: {answer.value}")
        elif answer.type not in (wanted, "DYN"):
            reader.error(path, f"must give {words}, not {answer.type.lower()}")


def evaluate(reader: ValueReader, schema: Json, value: Any, old: Any, root: Path) -> None:
    """Report the rules that a valid value breaks. `old` is what it replaces, or None."""
    due = []
    for path, owner, new, before in _ruled(schema, value, old, root):
        variables = {"self": _bound(owner, new), "hasOld_": before is not None}
        if before is not None:
            variables["oldSelf"] = _bound(owner, before)
        for rule in owner[RULES]:
            optional = rule.get("optionalOldSelf", False)
            # To read a manifest again is not to update it.
            if _is_transition(rule) and (old == value or (before is None and not optional)):
                continue
            due.append((path, owner, rule, Question(rule["rule"], _type(owner), optional, variables)))

    answers = ask([question for *_, question in due])
    broken = [(*it, answer) for it, answer in zip(due, answers, strict=False) if answer != ("BOOL", True)]
    worded = [it._replace(source=rule.get("messageExpression", "''")) for _, _, rule, it, _ in broken]
    messages = [it.value.strip() if it.type == "STRING" else "" for it in ask(worded)]
    for index, (path, owner, rule, _, answer) in enumerate(broken):
        text = " ".join(rule["rule"].split())
        if answer.type == "BOOL":
            path = (*path, *(_field_path(rule, owner) or ()))
            message = " ".join(("".join(messages[index : index + 1]) or rule.get("message", "")).split())
            problem = f"is not valid: {message}" if message else f"breaks the rule `{text}`"
        else:
            reason = answer.value if answer.type == "ERROR" else "it gives neither true nor false"
            problem = f"cannot be checked by the rule `{text}`: {reason}"
        reader.report.error(reader.place(path), f"{format_path(path) or 'this manifest'} {problem}")


def _declared(schema: Json, path: Path, *, matched: bool) -> Iterator[tuple[Path, Json, Json, bool]]:
    """Each rule with its schema, and whether a value there can be matched with an earlier one."""
    for index, rule in enumerate(schema.get(RULES, ())):
        yield (*path, RULES, index), rule, schema, matched
    for name, inner in schema.get("properties", {}).items():
        yield from _declared(inner, (*path, "properties", name), matched=matched)
    if isinstance(others := schema.get("additionalProperties"), dict):
        yield from _declared(others, (*path, "additionalProperties"), matched=matched)
    if "items" in schema:
        yield from _declared(schema["items"], (*path, "items"), matched=matched and LIST_KEYS in schema)


def _ruled(schema: Json, value: Any, old: Any, path: Path) -> Iterator[tuple[Path, Json, Any, Any]]:
    if value is None or schema is ANYTHING:
        return
    if schema.get(RULES):
        yield path, schema, value, old
    if isinstance(value, dict):
        for name, item in value.items():
            before = old.get(name) if isinstance(old, dict) else None
            yield from _ruled(member(schema, name) or ANYTHING, item, before, (*path, name))
    elif isinstance(value, list):
        keys = schema.get(LIST_KEYS)
        earlier = {_identity(it, keys): it for it in old} if keys and isinstance(old, list) else {}
        for index, item in enumerate(value):
            before = earlier.get(_identity(item, keys)) if keys else None
            yield from _ruled(element(schema), item, before, (*path, index))


def _identity(item: Any, keys: list[str]) -> str:
    return repr([item.get(key) for key in keys] if isinstance(item, dict) else None)


def _is_transition(rule: Json) -> bool:
    text = rule["rule"][:_LONGEST]
    return "oldSelf" in text and any(chain[0] == "oldSelf" for chain in selections(text))


def _misnamed(expression: str, schema: Json) -> str | None:
    """The runtime sees an object as a map, so it would take `has(self.typo)` for false."""
    if len(expression) > _LONGEST:
        return f"is longer than {_LONGEST:,} characters"
    for chain in selections(expression):
        here = schema
        for name in chain[1:]:
            fields = {
                it: inner for field, inner in here.get("properties", {}).items() for it in spellings(field)
            }
            found = fields.get(name) or member(here | {"properties": {}}, name)
            if found is None:
                return f"does not compile: undefined field {name!r}{did_you_mean(name, fields)}"
            here = found
    return None


def _field_path(rule: Json, schema: Json) -> Path | None:
    text = rule.get("fieldPath", "")
    steps = list(_STEP.finditer(text))
    path = tuple(step[1] or re.sub(r"\\(.)", r"\1", step[2]) for step in steps)
    for name in path:
        if (inner := member(schema, name)) is None:
            return None
        schema = inner
    return path if "".join(step[0] for step in steps) == text else None


def _type(schema: Json) -> str:
    kind = schema.get("type")
    if schema.get(INT_OR_STRING):
        return "dyn"
    if kind == "array":
        return f"list {'dyn' if element(schema).get('nullable') else _type(element(schema))}"
    if kind == "string":
        return _PARSED.get(schema.get("format", ""), "string")
    return "map dyn" if kind == "object" else _TYPES.get(kind or "", "dyn")


def _bound(schema: Json, value: Any) -> Any:
    """A value as a rule sees it."""
    if isinstance(value, dict):
        properties = schema.get("properties", {})
        return {
            spelling: _bound(member(schema, name) or ANYTHING, item)
            for name, item in value.items()
            if item is not None or name not in properties
            for spelling in (spellings(name) if name in properties else (name,))
        }
    if isinstance(value, list):
        return [_bound(element(schema), item) for item in value]
    if type(value) is int and schema.get("type") == "number":
        return float(value)
    if isinstance(value, str) and schema.get("format") in _PARSED:
        try:
            return FORMATS[schema["format"].replace("-", "")][1](value)
        except ValueError:
            # An earlier value, from before the schema had this format.
            return value
    return value
