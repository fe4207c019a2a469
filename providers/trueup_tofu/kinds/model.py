"""One of a plugin's types as Trueup sees it: its fields, its name, its tags, and what it shows."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from trueup import sdk
from trueup_tofu.kinds import facts
from trueup_tofu.kinds.fields import SECRET_REF, resource_schema, with_secrets
from trueup_tofu.kinds.naming import naming_of
from trueup_tofu.kinds.risks import LOCAL_FILES, SECRET_OUTPUTS
from trueup_tofu.protocol.schema import Attribute, Block, TypeSchema
from trueup_tofu.protocol.values import UNKNOWN, Object
from trueup_tofu.spelling import by_field, camel, from_plugin, is_json

# The plugins' own copies of the tags.
_COPIES = ("tags_all", "effective_labels", "terraform_labels", "effective_annotations")


class Model:
    def __init__(self, known: facts.Known, schema: TypeSchema) -> None:
        self.type, self.plugin, self.version = known.type, known.plugin, schema.version
        unmarked = (tuple(it.split(".")) for it in SECRET_OUTPUTS.get(self.type, ()))
        self.block = with_secrets(schema.block, [*known.secrets, *unmarked])
        self.naming = naming_of(known, TypeSchema(schema.version, self.block, schema.identity))
        self._links = known.links

        attributes = self.block.attributes
        self.is_regional = self.plugin == "aws" and "region" in attributes and attributes["region"].settable
        self.has_project = (
            self.plugin == "google" and "project" in attributes and attributes["project"].settable
        )
        self.left_out = {
            "timeouts",
            *_COPIES,
            *(["id"] if "id" in attributes and attributes["id"].computed else []),
        }

    @cached_property
    def tags(self) -> str | None:
        """Elsewhere such a map may mean anything, and a change to it may replace the resource."""
        attributes = self.block.attributes
        candidates = {
            "aws": ["tags"] if "tags_all" in attributes else [],
            "azurerm": ["tags"],
            "google": ["labels", "resource_labels"] if "effective_labels" in attributes else ["user_labels"],
        }
        for it in filter(None, map(attributes.get, candidates.get(self.plugin, []))):
            if it.optional and it.type == ["map", "string"] and not it.sensitive:
                return it.name
        return None

    @cached_property
    def schema(self) -> sdk.Schema:
        marks: dict[str, tuple[object, ...]] = {}
        for name in self.naming.key or ():
            is_required = self.block.attributes[name].required and name != self.naming.attribute
            marks[name] = (sdk.Immutable(), sdk.Required()) if is_required else (sdk.Immutable(),)
        if self.plugin == "aws":
            marks["region"] = (
                (sdk.Immutable(), sdk.Required(always=True)) if self.is_regional else (sdk.Unobserved(),)
            )
        if self.tags:
            marks[self.tags] = (sdk.Tags(),)
        refused = [LOCAL_FILES[self.type]] if self.type in LOCAL_FILES else []
        return resource_schema(self.block, self._links, left_out=self.left_out, refused=refused, marks=marks)

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        attributes = self.block.attributes.items()
        found = [
            name for name, it in attributes if not it.settable and not it.sensitive and name not in _COPIES
        ]
        return tuple(dict.fromkeys(["id", *map(camel, found)]))

    def config(self, resource: sdk.Resource[Any], *, named: bool = True) -> Object:
        """Only what the manifest gives. A null in its values clears the attribute."""
        config = outward(self.block, resource.values, resource.secrets)
        if not self.is_regional and self.plugin == "aws":
            config.pop("region", None)
        if named and self.naming.attribute and not config.get(self.naming.attribute):
            config[self.naming.attribute] = self.naming.own_name(
                resource.external_name, resource.manifest_name
            )
        return config

    def key_values(self, resource: sdk.Resource[Any]) -> Object:
        """What is needed to name or find it, with any placeholder left whole."""
        names = {*(self.naming.key or ()), *self.naming.identity, "region", "project"}
        values = {name: resource.values.get(camel(name)) for name in names}
        if self.naming.attribute and not values[self.naming.attribute]:
            values[self.naming.attribute] = self.naming.own_name(
                resource.external_name, resource.manifest_name
            )
        return {name: value for name, value in values.items() if value is not None}

    def id_of(self, state: Object) -> str:
        """Empty for the few types that have nothing of the sort."""
        identity = [it for it, needed in self.naming.identity.items() if needed]
        for names in (["id"], ["arn"], identity, self.naming.key or ()):
            attributes = [self.block.attributes.get(it) for it in names]
            if names and all(
                it and not it.sensitive and state.get(it.name) not in (None, "", UNKNOWN) for it in attributes
            ):
                return ",".join(str(state[it]) for it in names)
        return ""

    def shown(self, state: Object) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its fields, and the rest of its status. Neither has anything sensitive."""
        values = from_plugin(self.block, state)
        status = {name: values[name] for name in self.outputs if name in values}
        return {name: value for name, value in values.items() if name in self.schema.fields}, status

    def connection(self, state: Object) -> dict[str, str]:
        """As Upbound names the keys."""
        return {
            ".".join(["attribute", *map(str, path)]): value
            for path, value in sensitive_texts(self.block, state)
            if all(
                str(step).replace("-", "_").replace(".", "_").isidentifier() or isinstance(step, int)
                for step in path
            )
        }


def outward(block: Block, values: sdk.Values, secrets: Mapping[str, str], prefix: sdk.Path = ()) -> Object:
    """A manifest's values as the plugin's, with secrets filled in, and placeholders as unknowns."""
    attributes, config = by_field(block), {}
    for name, value in values.items():
        path = (*prefix, name)
        if name in attributes:
            config[attributes[name].name] = _outward(attributes[name], value, secrets, path)
        elif attribute := attributes.get(name.removesuffix(SECRET_REF)):
            if sdk.format_path(path) in secrets:
                config[attribute.name] = _secret(attribute, secrets[sdk.format_path(path)], path)
            elif secrets and any(isinstance(step, int) for step in path):
                raise sdk.Rejected(f"the secret of {sdk.format_path(path)} is not in the secret store")
    return config


def _outward(attribute: Attribute, value: Any, secrets: Mapping[str, str], path: sdk.Path) -> Any:
    inner = attribute.block
    if isinstance(value, str):
        return UNKNOWN if sdk.is_unknown(value) else json.loads(value) if is_json(attribute) else value
    if inner and isinstance(value, list):
        return [outward(inner, item, secrets, (*path, index)) for index, item in enumerate(value)]
    if inner and value is not None:
        item = outward(inner, value, secrets, path)
        return [item] if attribute.nesting in ("list", "set") else item
    if isinstance(value, list):
        return UNKNOWN if sdk.is_unknown(value) else value
    if isinstance(value, Mapping):
        return {key: UNKNOWN if sdk.is_unknown(item) else item for key, item in value.items()}
    return value


def _secret(attribute: Attribute, text: str, path: sdk.Path) -> Any:
    if attribute.type == "string":
        return UNKNOWN if sdk.is_unknown(text) else text
    expected = {"map": dict, "object": dict, "list": list, "set": list}.get(attribute.type[0], object)
    try:
        if isinstance(value := json.loads(text), expected):
            return value
    except ValueError:
        pass
    raise sdk.Rejected(f"the secret of {sdk.format_path(path)} must be JSON, of the type {attribute.type}")


def sensitive_texts(block: Block, values: Any, prefix: sdk.Path = ()) -> Iterator[tuple[sdk.Path, str]]:
    for name, attribute in (
        block.attributes.items() if block.has_secrets and isinstance(values, Mapping) else ()
    ):
        path, value = (*prefix, name), values.get(name)
        if attribute.sensitive:
            yield from texts(value, path)
        elif attribute.block and attribute.nesting in ("single", "group"):
            yield from sensitive_texts(attribute.block, value, path)
        elif attribute.block:
            for step, item in _members(value):
                yield from sensitive_texts(attribute.block, item, (*path, step))


def texts(value: Any, path: sdk.Path = ()) -> Iterator[tuple[sdk.Path, str]]:
    if isinstance(value, str) and value:
        yield path, value
    for step, item in _members(value):
        yield from texts(item, (*path, step))


def _members(value: Any) -> list[tuple[Any, Any]]:
    return list(
        value.items() if isinstance(value, Mapping) else enumerate(value) if isinstance(value, list) else ()
    )
