"""Translation between a manifest's fields and a cloud API's, driven by `Api` markers."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from trueup.sdk.markers import Api, Secret, Unobserved
from trueup.sdk.schema import Field, Schema, Shape
from trueup.sdk.values import Path, Values, get_path, with_path


@dataclass(frozen=True)
class ApiMapping:
    """Maps every field but secrets, unobserved ones and those marked `Api(None)`."""

    schema: Schema
    spell: Callable[[str], str] = str
    """The API's name for a field that has no `Api` marker."""

    def to_api(self, values: Values) -> dict[str, Any]:
        """The fields that are in `values`. One that is there as None stays None, to be cleared."""
        body: dict[str, Any] = {}
        for field, path in _mapped(self.schema, self.spell):
            if field.name in values:
                body = with_path(body, path, self._convert(field, values[field.name], ApiMapping.to_api))
        return body

    def from_api(self, reply: Values) -> dict[str, Any]:
        """The fields that `reply` has. Numbers and booleans that came as strings get their type back."""
        values = {}
        for field, path in _mapped(self.schema, self.spell):
            value = get_path(reply, path)
            if value is not None:
                values[field.name] = _typed(field, self._convert(field, value, ApiMapping.from_api))
        return values

    def _convert(self, field: Field, value: Any, direction: Callable[["ApiMapping", Values], Any]) -> Any:
        if field.block is None or value is None:
            return value
        inner = ApiMapping(field.block, self.spell)
        if field.shape is Shape.BLOCKS:
            return [direction(inner, item) for item in value]
        return direction(inner, value)


@lru_cache(maxsize=1024)
def _mapped(schema: Schema, spell: Callable[[str], str]) -> list[tuple[Field, Path]]:
    apis = ((it, it.marker(Api) or Api(spell(it.name))) for it in schema.fields.values())
    return [
        (field, tuple(api.path.split(".")))
        for field, api in apis
        if api.path and not field.has(Secret) and not field.has(Unobserved)
    ]


def _typed(field: Field, value: Any) -> Any:
    if field.shape is Shape.SCALAR and field.scalar in (int, float, bool) and isinstance(value, str):
        return json.loads(value.lower()) if value else None
    return value
