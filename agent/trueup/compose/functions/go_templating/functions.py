"""The functions that a template can call: Go's, Sprig's and go-templating's own."""

import base64
import hashlib
import inspect
import random
import re
from collections.abc import Callable
from functools import cache
from typing import Any, get_origin

from trueup.compose.functions.go_templating import go_yaml, library
from trueup.compose.functions.go_templating.library import NilSlice, sprintf
from trueup.compose.functions.go_templating.names import EXTRA_RESOURCES, RESOURCE_NAME
from trueup.compose.functions.go_templating.values import (
    Condition,
    Mistake,
    NilMap,
    equal,
    kind,
    less,
    raw,
    show,
)
from trueup.manifests.plain import Json

WITHHELD = {"env": "the environment", "expandenv": "the environment", "getHostByName": "the network"}
_VERB = re.compile(r"%[-+# 0-9.]*.")
_CHECKED: dict[object, str] = {str: "string", int: "int", bool: "bool", dict: "map"}


class Callee:
    """A function at one place in a template. Its annotations stand for the types that Go would demand."""

    def __init__(self, name: str, count: int) -> None:
        self._name = name
        self._function = table()[name]
        fixed, rest = _parameters(name)
        self._miscount = None
        if count < len(fixed) or (count > len(fixed) and not rest):
            wanted = f"{'at least ' if rest else ''}{len(fixed)}"
            self._miscount = f"wrong number of arguments for {name}: want {wanted}, got {count}"
        types = fixed + rest * (count - len(fixed))
        self._checks = [(index, python) for index, python in enumerate(types) if python in _CHECKED]

    def __call__(self, arguments: list[Any]) -> Any:
        if self._miscount:
            raise Mistake(self._miscount)
        for index, python in self._checks:
            if type(arguments[index]) is not python:
                arguments[index] = self._converted(index, arguments[index], python)
        try:
            return library.unwrap_function_result(self._function(*arguments))
        except (MemoryError, RecursionError):
            raise
        except UnicodeError:
            # Its message would quote the text.
            raise Mistake(f"error calling {self._name}: the text is not UTF-8") from None
        except Exception as error:
            cause = "a list is missing" if "nil pointer dereference" in str(error) else error
            raise Mistake(f"error calling {self._name}: {cause}") from None

    def _converted(self, index: int, value: object, python: type) -> object:
        if python is dict and (value is None or isinstance(value, dict)):
            return NilMap() if value is None else value
        got = "a missing value" if value is None else kind(value)
        raise Mistake(
            f"wrong type for argument {index + 1} of {self._name}: expected {_CHECKED[python]}, got {got}"
        )


@cache
def _parameters(name: str) -> tuple[list[Any], list[Any]]:
    fixed: list[Any] = []
    rest: list[Any] = []
    for parameter in inspect.signature(table()[name], eval_str=True).parameters.values():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            group = rest if parameter.kind is parameter.VAR_POSITIONAL else fixed
            group.append(get_origin(parameter.annotation) or parameter.annotation)
    return fixed, rest


@cache
def table() -> dict[str, Callable[..., Any]]:
    sprig = {name: function for name, function in library.sprig().items() if name not in WITHHELD}
    return library.escapers() | _GO | sprig | _mended(sprig) | _OWN


def _index(value: Any, *keys: Any) -> Any:
    if value is None:
        raise Mistake("index of untyped nil")
    for key in keys:
        if isinstance(value, dict) and isinstance(key, str):
            value = value.get(key)
        elif isinstance(value, list | str | bytes) and type(key) is int:
            items = raw(value) if isinstance(value, str) else value
            if not 0 <= key < len(items):
                raise Mistake(f"index out of range: {key}")
            value = items[key]
        else:
            raise Mistake(f"cannot index {kind(value)} with {kind(key)}")
    return value


def _length(value: object) -> int:
    if not isinstance(value, str | bytes | list | dict):
        raise Mistake(f"len of {kind(value)}")
    return len(raw(value) if isinstance(value, str) else value)


def _print(*values: object) -> str:
    parts = []
    for index, value in enumerate(values):
        apart = index and not isinstance(value, str) and not isinstance(values[index - 1], str)
        parts.append(" " + show(value) if apart else show(value))
    return "".join(parts)


def _printf(layout: str, *values: object) -> str:
    """Go applies a verb to each element of a list or a map, which the library does only for `%v`."""
    if not any(isinstance(value, list | dict) for value in values):
        return sprintf(layout, *values)
    verbs = [verb for verb in _VERB.finditer(layout) if verb[0] != "%%"]
    # An index or a star takes the values out of order.
    if any(verb[0][-1] in "[*" for verb in verbs):
        return sprintf(layout, *values)
    arguments = list(values)
    for index, (verb, value) in reversed(list(enumerate(zip(verbs, values, strict=False)))):
        if isinstance(value, list | dict) and verb[0][-1] not in "vT":
            arguments[index] = _each(verb[0], value)
            layout = f"{layout[: verb.start()]}%s{layout[verb.end() :]}"
    return sprintf(layout, *arguments)


def _each(verb: str, value: object) -> str:
    if isinstance(value, dict):
        return f"map[{' '.join(f'{_each(verb, name)}:{_each(verb, value[name])}' for name in sorted(value))}]"
    if isinstance(value, list):
        return f"[{' '.join(_each(verb, item) for item in value)}]"
    return "<nil>" if value is None else sprintf(verb, value)


_GO: dict[str, Callable[..., Any]] = {
    "eq": lambda value, other, *more: any(equal(value, each) for each in (other, *more)),
    "ne": lambda left, right: not equal(left, right),
    "lt": less,
    "le": lambda left, right: not less(right, left),
    "gt": lambda left, right: less(right, left),
    "ge": lambda left, right: not less(left, right),
    "not": lambda value: not value,
    "index": _index,
    "len": _length,
    "print": _print,
    "printf": _printf,
    "println": lambda *values: " ".join(map(show, values)) + "\n",
}


def _mended(sprig: dict[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
    """Where the library's Sprig differs from the real one."""

    def to_string(value: object) -> str:
        return value.decode(errors="surrogateescape") if isinstance(value, bytes) else show(value)

    def b64enc(text: str) -> str:
        return base64.b64encode(raw(text)).decode()

    def b64dec(text: str) -> str:
        try:
            return to_string(base64.b64decode(text.replace("\n", ""), validate=True))
        except ValueError:
            return str(sprig["b64dec"](text))

    def sha256sum(text: str) -> str:
        return hashlib.sha256(raw(text)).hexdigest()

    def duration(seconds: object) -> str:
        return str(sprig["duration"](str(seconds) if type(seconds) is int else seconds))

    def type_of(value: object) -> str:
        if isinstance(value, dict | list):
            return "map[string]interface {}" if isinstance(value, dict) else "[]interface {}"
        return "<nil>" if value is None else str(sprig["typeOf"](value))

    # Go has both `int` and `int64`, and here they are one.
    def type_is(name: str, value: object) -> bool:
        return type_of(value) == ("int" if name == "int64" else name)

    def kind_is(name: str, value: object) -> bool:
        return bool(sprig["kindIs"]("int" if name == "int64" else name, value))

    return {
        "toString": to_string,
        "b64enc": b64enc,
        "b64dec": b64dec,
        "sha256sum": sha256sum,
        "duration": duration,
        "typeOf": type_of,
        "typeIs": type_is,
        "typeIsLike": type_is,
        "kindIs": kind_is,
    }


def _at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _copy(value: Any) -> Any:
    """Upstream's getters return copies, so `set` on one leaves the request as it was."""
    if isinstance(value, dict):
        return {name: _copy(item) for name, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _map_at(value: Json, *names: str) -> Any:
    found = _at(value, *names)
    return _copy(found) if isinstance(found, dict) else NilMap()


def _list_at(value: Json, *names: str) -> Any:
    found = _at(value, *names)
    return _copy(found) if isinstance(found, list) else NilSlice()


def _composite(request: Json) -> Any:
    return _map_at(request, "observed", "composite", "resource")


def _composed(request: Json, name: str) -> Any:
    return _map_at(request, "observed", "resources", name, "resource")


def _connection_details(request: Json, name: str) -> Any:
    return _map_at(request, "observed", "resources", name, "connectionDetails")


def _extra_resources(request: Json, name: str) -> Any:
    return _list_at(request, "requiredResources", name, "items")


def _extra_resources_from_context(request: Json, name: str) -> Any:
    return _list_at(request, "context", EXTRA_RESOURCES, name, "items")


def _credential_data(request: Json, name: str) -> Any:
    data = _map_at(request, "credentials", name, "credentialData", "data")
    return {key: base64.b64decode(value) for key, value in data.items()} or NilMap()


def _condition(name: str, resource: Json) -> Condition:
    status = _at(resource, "resource", "status") or _at(resource, "status")
    for condition in _list_at(status, "conditions"):
        if _at(condition, "type") == name:
            return Condition(condition)
    return Condition(type=name, status="Unknown", reason="", lastTransitionTime=None)


def _name_annotation(name: str) -> str:
    return f"{RESOURCE_NAME}: {name}"


def _random_choice(first: str, *others: str) -> str:
    return random.choice((first, *others))


_OWN: dict[str, Callable[..., Any]] = {
    "toYaml": go_yaml.dump,
    "fromYaml": go_yaml.load,
    "randomChoice": _random_choice,
    "setResourceNameAnnotation": _name_annotation,
    "getCompositeResource": _composite,
    "getComposedResource": _composed,
    "getComposedConnectionDetails": _connection_details,
    "getResourceCondition": _condition,
    "getExtraResources": _extra_resources,
    "getExtraResourcesFromContext": _extra_resources_from_context,
    "getCredentialData": _credential_data,
}
