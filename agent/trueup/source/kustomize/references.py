"""The paths that one kustomization names. What it may not do is refused here, with the line."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import yaml

# The way from the top of the document to each path. Go reads a field's name in any letter case.
_PATHS = (
    *[(field,) for field in ("resources", "bases", "components", "crds", "configurations")],
    *[(field, "path") for field in ("patches", "patchesjson6902", "replacements", "openapi")],
    *[(it, field) for it in ("configmapgenerator", "secretgenerator") for field in ("files", "envs", "env")],
    ("patchesstrategicmerge",),
)
_PLUGINS = ("generators", "transformers", "validators", "helmcharts", "helmchartinflationgenerator")

# What kustomize would fetch, even if the repository had a folder of that name.
_REMOTE = re.compile(r".*://|https?:|git::|gh:|github\.com[/:]|[\w.-]+@[^/]*[:/]", re.IGNORECASE)


class Refused(Exception):
    """The message follows the name of the kustomization."""


class Reference(NamedTuple):
    path: str
    line: int


@lru_cache(maxsize=256)
def references(content: bytes) -> tuple[Reference, ...]:
    try:
        # Nodes, so that a key which is given twice hides nothing. Not libyaml, which deep nesting crashes.
        documents = list(yaml.compose_all(content, yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Refused(f"is not valid YAML{f' at line {mark.line + 1}' if mark else ''}") from None

    for field in _PLUGINS:
        if any(_items(_values(documents, field))):
            raise Refused(f"has `{field}`, and neither plugins nor Helm are run. Commit what they give")
    return tuple(reference for way in _PATHS for reference in _along(documents, way))


def _along(nodes: list[yaml.Node], way: tuple[str, ...]) -> Iterator[Reference]:
    for field in way:
        nodes = _items(_values(nodes, field))

    for node in nodes:
        if not isinstance(node, yaml.ScalarNode) or not node.value:
            continue
        path, line = node.value, node.start_mark.line + 1
        # A patch may be written in place, and no URL has a line break or begins with a brace.
        if way == ("patchesstrategicmerge",) and ("\n" in path or path.startswith("{")):
            continue
        if way[-1] == "files":
            path = path.split("=", 1)[-1]
        if _REMOTE.match(path):
            raise Refused(f"line {line} names something remote, which is not fetched. Commit a copy of it")
        yield Reference(path, line)


def _values(nodes: list[yaml.Node], field: str) -> list[yaml.Node]:
    """Every value of the field in these mappings, and in those that they merge."""
    found, pending, seen = [], list(nodes), set()
    while pending:
        node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if _plain(key).value == "<<":
                    pending.append(value)
                elif str(key.value if isinstance(key, yaml.ScalarNode) else "").casefold() == field:
                    found.append(value)
    return found


def _items(nodes: list[yaml.Node]) -> list[yaml.Node]:
    """With each list replaced by its items, and without nulls. Each once, however many aliases it has."""
    items = (
        item
        for node in dict.fromkeys(nodes)
        for item in (node.value if isinstance(node, yaml.SequenceNode) else [node])
    )
    return [_plain(item) for item in dict.fromkeys(items) if not item.tag.endswith(":null")]


def _plain(node: yaml.Node) -> yaml.Node:
    if node.tag.endswith(":binary"):
        raise Refused(f"line {node.start_mark.line + 1} has a !!binary value. Write it as text")
    return node
