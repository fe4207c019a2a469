"""The kind reference, made from the models. `python -m trueup.reference` prints docs/kinds.md."""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from trueup.catalog import Catalog, Entry
from trueup.manifests.fields import siblings
from trueup.sdk import (
    Default,
    Field,
    Fields,
    Immutable,
    Reference,
    Required,
    Schema,
    Secret,
    Shape,
    Sticky,
    Unobserved,
    Unordered,
    schema_of,
)

_INTRODUCTION = """\
# Kinds

Made from the code by `make docs`; `trueup explain KIND` shows the same. An *immutable* field blocks its
resource when it changes. A *default* is what a field goes back to when Git drops it; see
[manifests](manifests.md#fields). An *instruction* steers a create, update or delete, and is not compared
with the cloud. [`trueup export`](import.md) finds every kind that does not say otherwise.
"""
_TYPES: dict[type | None, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    dict: "object",
}
_WORDS = {
    Immutable: "immutable",
    Unordered: "any order",
    Unobserved: "an instruction",
    Sticky: "stays if dropped",
}


@dataclass(frozen=True)
class FieldRow:
    path: str
    type: str
    notes: tuple[str, ...]
    description: str


def summary(entry: Entry) -> str:
    return " ".join((inspect.cleandoc(entry.kind.__doc__ or "")).split())


def api_versions(entry: Entry) -> list[str]:
    return [f"{entry.group(m)}/{version}" for m in (False, True) for version in entry.versions(m)]


def field_rows(schema: Schema, prefix: str = "") -> Iterator[FieldRow]:
    written = _docstrings(schema.model)
    for name, field in sorted(schema.fields.items()):
        yield FieldRow(
            prefix + name, _type(field), tuple(_notes(field)), field.description or written.get(name, "")
        )
        if field.block and not field.has(Secret):
            yield from field_rows(
                field.block, f"{prefix}{name}{'[]' if field.shape is Shape.BLOCKS else ''}."
            )


def unsupported_fields(schema: Schema, prefix: str = "") -> list[str]:
    names = [prefix + name for name in schema.model.unsupported]
    for field in schema.fields.values():
        names += unsupported_fields(field.block, f"{prefix}{field.name}.") if field.block else []
    return sorted(names)


def _docstrings(model: type[Fields]) -> dict[str, str]:
    """Of its attributes, by the fields' names."""
    texts: dict[str, str] = {}
    for owner in reversed(model.__mro__[: model.__mro__.index(Fields)]):
        texts |= _under_attributes(owner)
    return {info.alias or name: texts.get(name, "") for name, info in model.model_fields.items()}


@cache
def _under_attributes(owner: type) -> dict[str, str]:
    try:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(owner))).body
    except (OSError, TypeError):
        # It was made at run time.
        return {}
    texts = {}
    for statement, following in pairwise([*ast.iter_child_nodes(definition), None]):
        if isinstance(statement, ast.AnnAssign):
            text = following.value if isinstance(following, ast.Expr) else None
            words = str(text.value).split() if isinstance(text, ast.Constant) else []
            texts[ast.unparse(statement.target)] = " ".join(words)
    return texts


def _type(field: Field) -> str:
    if field.has(Secret):
        return "secret reference"
    item = _TYPES.get(field.scalar, "block")
    return {Shape.LIST: f"list of {item}s", Shape.BLOCKS: "list of blocks", Shape.MAP: "map"}.get(
        field.shape, item
    )


def _notes(field: Field) -> Iterator[str]:
    if field.has(Required):
        yield "required"
    yield from (word for marker, word in _WORDS.items() if field.has(marker))
    if field.comparison:
        yield field.comparison.summary
    if field.choices:
        yield "one of " + ", ".join(map(str, field.choices))
    if (default := field.marker(Default)) and not field.has(Sticky):
        yield (
            "cleared if dropped"
            if default.value in (None, "", [])
            else f"default {json.dumps(default.value)}"
        )
    if reference := field.marker(Reference):
        yield f"or {' / '.join(siblings(field))} to {reference.kind}"


def markdown(catalog: Catalog) -> Iterator[str]:
    yield _INTRODUCTION
    for provider in sorted(catalog.providers.values(), key=lambda provider: provider.name):
        yield f"## {provider.name} ProviderConfig\n"
        groups = provider.domain, provider.namespaced_domain
        yield ", ".join(f"`{it}/{version}`" for it in groups for version in provider.config_versions) + "\n"
        yield from _table(schema_of(provider.config_model), "spec")
    for entry in catalog:
        kind = entry.kind
        yield f"## {entry.id}\n"
        yield (
            summary(entry)
            + (" Holds data, so its deletion is always held." if kind.holds_data else "")
            + "\n"
        )
        yield ", ".join(f"`{version}`" for version in api_versions(entry)) + "\n"
        yield from _table(kind.schema, "forProvider")
        yield from _table(schema_of(kind.spec_model), "spec") if kind.spec_model else ()
        yield from _names("Also in `status.atProvider`", kind.status_fields)
        yield from _names("Connection secret keys", kind.connection_keys)
        if not kind.can_be_listed:
            yield f"Not found by `trueup export`: {kind.not_listed or 'it cannot be listed'}.\n"


def _table(schema: Schema, root: str) -> Iterator[str]:
    yield f"| `{root}` field | type | notes |\n| --- | --- | --- |"
    for row in field_rows(schema):
        notes = " ".join(filter(None, [row.description, f"*{'; '.join(row.notes)}*" if row.notes else ""]))
        yield f"| `{row.path}` | {row.type} | {notes.replace('|', '&#124;')} |"
    yield ""
    yield from _names("Refused, as not supported yet", tuple(unsupported_fields(schema)))


def _names(heading: str, names: tuple[str, ...]) -> Iterator[str]:
    if names:
        yield f"{heading}: {', '.join(f'`{name}`' for name in names)}.\n"


if __name__ == "__main__":
    print("\n".join(markdown(Catalog.installed())).rstrip())
