"""A plugin's schema as the fields of a manifest."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import ConfigDict

from trueup import sdk
from trueup_tofu.kinds import facts
from trueup_tofu.kinds.risks import is_sticky
from trueup_tofu.protocol.schema import Attribute, Block
from trueup_tofu.spelling import camel, is_json

SECRET_REF = "SecretRef"

_SCALARS: dict[str, type] = {"string": str, "number": float, "bool": bool}


class _Described(sdk.Fields):
    """Manifests are checked against the `Schema`, which leaves the model nothing to do."""

    model_config = ConfigDict(extra="allow")


class _Json(sdk.Comparison):
    summary = "JSON"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return not self.problem(wanted) and bool(json.loads(wanted) == json.loads(actual))

    def problem(self, wanted: Any) -> str | None:
        try:
            json.loads(wanted)
        except (ValueError, RecursionError):
            return "must be JSON text"
        return None


def with_secrets(block: Block, paths: Iterable[tuple[str, ...]]) -> Block:
    """Upbound keeps some attributes secret that the plugin does not."""
    attributes = dict(block.attributes)
    for name, *rest in paths:
        it = attributes.get(name)
        if it and not rest:
            attributes[name] = replace(it, sensitive=True)
        elif it and it.block:
            attributes[name] = replace(it, block=with_secrets(it.block, [tuple(rest)]))
    return Block(attributes)


def as_schema(fields: Iterable[sdk.Field], unsupported: Iterable[str] = ()) -> sdk.Schema:
    """Its model leads back to it, for those who have only the model."""
    model: type[sdk.Fields] = type("Described", (_Described,), {"__module__": __name__})
    model.unsupported = tuple(unsupported)
    schema = model.described = sdk.Schema(model=model, fields={it.name: it for it in fields})
    return schema


def resource_schema(
    block: Block,
    links: tuple[facts.Link, ...],
    *,
    left_out: Collection[str],
    refused: Collection[str],
    marks: Mapping[str, tuple[object, ...]],
) -> sdk.Schema:
    """`marks` are, by attribute, the markers that take the place of its usual ones."""
    own = Block({name: it for name, it in block.attributes.items() if name not in (*left_out, *refused)})
    fields = {it.name: it for it in _fields(own, links)}
    for name, markers in marks.items():
        field = fields.get(camel(name)) or _plain(camel(name), "Accepted, though this kind is global.")
        kept = (it for it in field.markers if isinstance(it, sdk.Reference))
        fields[field.name] = replace(field, markers=(*markers, *kept))
    return as_schema(fields.values(), [*_unsupported(own, links), *map(camel, refused)])


def config_schema(block: Block) -> sdk.Schema:
    """Plugins do not mark all their tokens as sensitive, so any text may come from the secret store."""
    fields = list(_fields(block, ()))
    texts = [it for it in fields if it.scalar is str and it.shape is sdk.Shape.SCALAR]
    either = [replace(it, markers=()) for it in texts] + [_secret(it.name, it.description) for it in texts]
    return as_schema([*fields, *either])


# A firewall's rules have one block in many thousands of places.
@cache
def _nested(block: Block, links: tuple[facts.Link, ...]) -> sdk.Schema:
    fields, unsupported = list(_fields(block, links)), list(_unsupported(block, links))
    if unsupported:
        return as_schema(fields, unsupported)
    return sdk.Schema(model=_Described, fields={it.name: it for it in fields})


def _fields(block: Block, links: tuple[facts.Link, ...]) -> Iterator[sdk.Field]:
    for name, attribute in block.attributes.items():
        if attribute.settable and not attribute.write_only:
            yield _field(attribute, tuple(it for it in links if it.path[0] == camel(name)))


def _unsupported(block: Block, links: tuple[facts.Link, ...]) -> Iterator[str]:
    for name, attribute in block.attributes.items():
        if attribute.write_only:
            yield from (camel(name), camel(name) + SECRET_REF)
    for link in links:
        if len(link.path) == 1 and link.value == facts.NOT_KNOWN:
            yield from (link.sibling, f"{_stem(link)}Selector")


def _field(attribute: Attribute, links: tuple[facts.Link, ...]) -> sdk.Field:
    name, kind = camel(attribute.name), attribute.type
    required = (sdk.Required(),) if attribute.required else ()
    if attribute.sensitive or (is_json(attribute) and attribute.block and attribute.block.has_secrets):
        return replace(_secret(name, attribute.description), markers=(sdk.Secret(), *required))

    markers: list[object] = [*required, sdk.Sticky()] if is_sticky(attribute.name) else [*required]
    if not attribute.computed and not (attribute.block and attribute.holds_one):
        markers.append(sdk.Default(None))
    field = _plain(name, attribute.description)
    if is_json(attribute):
        return replace(field, markers=(*markers, _Json()))
    if kind[0] == "set":
        markers.append(sdk.Unordered())
    if attribute.block:
        inner = _nested(attribute.block, tuple(replace(it, path=it.path[1:]) for it in links if it.path[1:]))
        shape = sdk.Shape.BLOCK if attribute.holds_one else sdk.Shape.BLOCKS
        flag = [sdk.Default(None)] if attribute.holds_one and not inner.fields else []
        return replace(field, shape=shape, scalar=None, block=inner, markers=(*markers, *flag))

    shape = (
        sdk.Shape.SCALAR if isinstance(kind, str) else sdk.Shape.MAP if kind[0] == "map" else sdk.Shape.LIST
    )
    for link in (it for it in links[:1] if it.value != facts.NOT_KNOWN and shape is not sdk.Shape.MAP):
        value = link.value if link.value == sdk.EXTERNAL_NAME else camel(link.value)
        markers.append(sdk.Reference(link.target, value, stem=_stem(link)))
    scalar = _SCALARS[kind if isinstance(kind, str) else kind[1]]
    return replace(field, shape=shape, scalar=scalar, markers=tuple(markers))


def _stem(link: facts.Link) -> str:
    return link.sibling.removesuffix("s").removesuffix("Ref")


def _plain(name: str, description: str) -> sdk.Field:
    return sdk.Field(
        name=name,
        shape=sdk.Shape.SCALAR,
        scalar=str,
        block=None,
        choices=(),
        markers=(),
        description=" ".join(description.split()),
    )


def _secret(name: str, description: str) -> sdk.Field:
    return replace(
        _plain(name + SECRET_REF, description),
        shape=sdk.Shape.BLOCK,
        scalar=None,
        block=sdk.schema_of(sdk.SecretKeyRef),
        markers=(sdk.Secret(),),
    )
