"""Holds HTTP exchanges to Google's discovery documents."""

import json
import re
from datetime import datetime
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "object": dict, "array": list}
_PATTERNS = {
    "int64": r"-?\d+",
    "uint64": r"\d+",
    "date": r"\d{4}-\d\d-\d\d",
    "google-duration": r"\d+(\.\d+)?s",
}


@cache
def document(name):
    folder = Path(find_spec("googleapiclient").origin).parent / "discovery_cache" / "documents"
    return json.loads((folder / f"{name}.json").read_text())


_CLIENTS = {
    "artifactregistry": "google.cloud.artifactregistry_v1",
    "pubsub": "google.pubsub_v1",
    "redis": "google.cloud.redis_v1",
}


def _methods(holder):
    for collection in holder.get("resources", {}).values():
        yield from collection.get("methods", {}).values()
        yield from _methods(collection)


@cache
def _routes():
    return [
        (
            api,
            method,
            re.compile(
                re.sub(r"{[^}]+}", "[^/:]+", f"/{api['servicePath']}{method.get('flatPath', method['path'])}")
            ),
        )
        for api in map(
            document, ("sqladmin.v1beta4", "storage.v1", "redis.v1", "artifactregistry.v1", "pubsub.v1")
        )
        for method in _methods(api)
    ]


def method_of(verb, path):
    """The document and the method that a request is for, or (None, None)."""
    for api, method, pattern in _routes():
        if method["httpMethod"] == verb and pattern.fullmatch(path):
            return api, method
    return None, None


def enum_names(api, owner, field, described):
    """By number. The documents give no numbers, so these come from Google's client."""
    if api["name"] in _CLIENTS:
        # These clients nest their messages, so a field is known by its name and its values.
        enums = [it.enum_type for it in _client_fields(api["name"]) if it.json_name == field and it.enum_type]
        [enum] = {
            tuple((value.number, value.name) for value in it.values)
            for it in enums
            if set(it.values_by_name) <= set(described["enum"])
        }
        return dict(enum)
    fields = getattr(import_module("google.cloud.sqladmin_v1beta4"), owner).pb().DESCRIPTOR.fields
    return {value.number: value.name for f in fields if f.json_name == field for value in f.enum_type.values}


@cache
def _client_fields(api):
    def fields(message):
        for field in message.fields:
            yield field
            if field.message_type and not field.message_type.full_name.startswith("google.protobuf"):
                yield from fields(field.message_type)

    client = import_module(_CLIENTS[api])
    roots = [getattr(client, name, None) for name in ("Instance", "Repository", "Subscription", "Topic")]
    return [field for root in roots if root for field in fields(root.pb().DESCRIPTOR)]


def problems(exchange):
    url = urlsplit(exchange.target)
    api, method = method_of(exchange.verb, url.path)
    if method is None:
        return [f"no method is {exchange.verb} {url.path}"]

    found = list(_query_problems(api, method, dict(parse_qsl(url.query))))
    if exchange.content:
        checker = _Checker(api, nulls=exchange.verb == "PATCH", numbers=True)
        found += checker.check(method.get("request"), json.loads(exchange.content), "request")
    if exchange.status < 300 and (exchange.reply is not None or "response" in method):
        found += _Checker(api, nulls=False, numbers=False).check(
            method.get("response"), exchange.reply, "reply"
        )
    return [f"{method['id']}: {problem}" for problem in found]


def _query_problems(api, method, query):
    known = api["parameters"] | {
        name: p for name, p in method["parameters"].items() if p["location"] == "query"
    }
    for name, value in query.items():
        # The generated clients write `$alt=json;enum-encoding=int`.
        if name == "$alt":
            name, value = "alt", value.partition(";")[0]
        parameter = known.get(name)
        if parameter is None:
            yield f"unknown parameter {name}"
            continue
        by_type = {"boolean": "true|false", "integer": r"\d+"}.get(parameter["type"], ".*")
        pattern = "|".join(parameter.get("enum", ())) or _PATTERNS.get(parameter.get("format"), by_type)
        if not re.fullmatch(pattern, value):
            yield f"parameter {name} cannot be {value}"
    yield from (
        f"parameter {name} is missing" for name, p in known.items() if p.get("required") and name not in query
    )


class _Checker:
    def __init__(self, api, *, nulls, numbers):
        self.api, self.schemas, self.nulls, self.numbers = api, api["schemas"], nulls, numbers

    def check(self, schema, value, where, owner=None):
        if schema is None:
            yield f"{where} is not expected"
            return
        schema = self.schemas[schema["$ref"]] if "$ref" in schema else schema
        if (value is None and self.nulls) or schema["type"] == "any":
            return
        if "enum" in schema and type(value) is int and self.numbers:
            value = enum_names(self.api, owner, where.rpartition(".")[2], schema).get(value, value)

        if type(value) is not _TYPES[schema["type"]]:
            yield f"{where} must be of type {schema['type']}"
        elif isinstance(value, dict):
            for name, item in value.items():
                inner = schema.get("properties", {}).get(name) or schema.get("additionalProperties")
                yield from self.check(inner, item, f"{where}.{name}", schema.get("id"))
        elif isinstance(value, list):
            for item in value:
                yield from self.check(schema["items"], item, where, owner)
        elif not _fits(schema, value):
            yield f"{where} cannot be {value}"


def _fits(schema, value):
    if schema.get("format") in ("date-time", "google-datetime"):
        return datetime.fromisoformat(value).tzinfo is not None
    if schema.get("format") in _PATTERNS:
        return re.fullmatch(_PATTERNS[schema["format"]], value)
    return value in schema.get("enum", [value])
