"""A kind's pydantic model, and the plain description of it that the engine walks."""

import types
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from trueup.sdk.comparisons import Comparison
from trueup.sdk.markers import Embedded, Reference, Required, Secret, Tags
from trueup.sdk.values import Path, get_path

M = TypeVar("M")


class Fields(BaseModel):
    """The base of every `forProvider` model and of its blocks.

    Attributes are snake_case and appear in manifests as camelCase. Each defaults to None, which means
    "left to the cloud". A docstring under an attribute is what `trueup explain` shows.
    """

    model_config = ConfigDict(
        alias_generator=to_camel,
        defer_build=True,
        extra="forbid",
        frozen=True,
        strict=True,
    )

    unsupported: ClassVar[tuple[str, ...]] = ()
    """Fields that Crossplane has here and this model does not. A manifest that uses one is refused."""
    described: ClassVar["Schema | None"] = None
    """For a model that stands in for fields which are known only at run time."""


class SecretKeyRef(Fields):
    name: str
    key: str
    namespace: str | None = None


class Shape(Enum):
    SCALAR = "scalar"
    LIST = "list"
    MAP = "map"
    BLOCK = "block"
    BLOCKS = "blocks"
    EMBEDDED = "embedded"


@dataclass(frozen=True, kw_only=True)
class Field:
    name: str
    shape: Shape
    scalar: type | None
    """The type of the value, or of the items of a list or map. None for blocks."""
    block: "Schema | None"
    choices: tuple[Any, ...]
    markers: tuple[object, ...]
    description: str
    """For a field that has no docstring. Those are read only when they are shown, since it is slow."""

    def marker(self, sort: type[M]) -> M | None:
        if sort not in self._by_sort:
            self._by_sort[sort] = next((marker for marker in self.markers if isinstance(marker, sort)), None)
        marker: M | None = self._by_sort[sort]
        return marker

    def has(self, sort: type) -> bool:
        return self.marker(sort) is not None

    @cached_property
    def _by_sort(self) -> dict[type, Any]:
        return {}

    @cached_property
    def comparison(self) -> Comparison | None:
        return next((marker for marker in self.markers if isinstance(marker, Comparison)), None)


@dataclass(frozen=True, kw_only=True, eq=False)
class Schema:
    model: type[Fields]
    fields: Mapping[str, Field]

    def walk(self, prefix: Path = ()) -> Iterator[tuple[Path, Field]]:
        """Every field at any depth of one-item blocks. Lists and secret references are not entered."""
        for field in self.fields.values():
            yield (*prefix, field.name), field
            if field.shape is Shape.BLOCK and field.block and not field.has(Secret):
                yield from field.block.walk((*prefix, field.name))

    def secret_refs(self, values: Any, prefix: Path = ()) -> Iterator[tuple[Path, Secret, Any]]:
        """Each secret reference that `values` has, in lists of blocks too."""
        for path, field in self._leads_to_secrets:
            value = get_path(values, path)
            if value and (marker := field.marker(Secret)):
                yield (*prefix, *path), marker, value
            elif value and field.block:
                for index, item in enumerate(value):
                    yield from field.block.secret_refs(item, (*prefix, *path, index))

    @cached_property
    def _leads_to_secrets(self) -> tuple[tuple[Path, Field], ...]:
        return tuple(
            (path, it)
            for path, it in self.walk()
            if it.has(Secret) or (it.shape is Shape.BLOCKS and it.block and it.block._leads_to_secrets)
        )

    @cached_property
    def references(self) -> tuple[Field, ...]:
        return tuple(it for it in self.fields.values() if it.has(Reference))

    @cached_property
    def demanding(self) -> tuple[Field, ...]:
        """The fields that are required, and the blocks, in which others may be."""
        return tuple(it for it in self.fields.values() if it.block or it.has(Required))

    @cached_property
    def embeds(self) -> bool:
        return any(field.shape is Shape.EMBEDDED for field in self.fields.values())

    @cached_property
    def tags_path(self) -> Path | None:
        if self.embeds:
            return "manifest", "metadata", "labels"
        return next((path for path, field in self.walk() if field.has(Tags)), None)

    @cached_property
    def parent(self) -> tuple[str, Reference] | None:
        """The field that names the resource's parent, if it has one."""
        for field in self.fields.values():
            reference = field.marker(Reference)
            if reference and reference.parent:
                return field.name, reference
        return None


@cache
def schema_of(model: type[Fields]) -> Schema:
    if model.described:
        return model.described
    fields = {}
    for attribute, info in model.model_fields.items():
        name = info.alias or attribute
        shape, item = _shape_of(_without_none(info.annotation))
        if Embedded() in info.metadata:
            shape, item = Shape.EMBEDDED, dict
        choices = typing.get_args(item) if typing.get_origin(item) is Literal else ()
        is_block = shape in (Shape.BLOCK, Shape.BLOCKS)
        fields[name] = Field(
            name=name,
            shape=shape,
            scalar=None if is_block else type(choices[0]) if choices else item,
            block=schema_of(item) if is_block else None,
            choices=choices,
            markers=tuple(info.metadata),
            description=" ".join((info.description or "").split()),
        )
    return Schema(model=model, fields=fields)


def _without_none(annotation: Any) -> Any:
    if typing.get_origin(annotation) not in (typing.Union, types.UnionType):
        return annotation
    options = [option for option in typing.get_args(annotation) if option is not type(None)]
    if len(options) != 1:
        raise TypeError(f"a field has one type, or None; {annotation} has several")
    return options[0]


def _shape_of(annotation: Any) -> tuple[Shape, Any]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is dict:
        return Shape.MAP, arguments[1]
    if origin is list:
        return (Shape.BLOCKS if _is_block(arguments[0]) else Shape.LIST), arguments[0]
    return (Shape.BLOCK if _is_block(annotation) else Shape.SCALAR), annotation


def _is_block(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Fields)
