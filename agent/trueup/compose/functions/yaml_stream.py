"""Reads the YAML that a program wrote. It runs in a worker, whose budget bounds what aliases expand to.

Unlike in a manifest, a repeated key is no mistake: the last one wins, as it does in Crossplane.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import yaml

from trueup.compose.protocol import Fatal
from trueup.manifests.nodes import MAX_DEPTH, Scalar
from trueup.manifests.plain import plain
from trueup.manifests.problems import Location

_TYPED = frozenset(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))
_NOWHERE = Location("")


class _Loader(yaml.CBaseLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return "plain" if kind is yaml.ScalarNode and implicit[0] else "other"


def as_kubernetes(text: str) -> Any:
    """What an unquoted scalar means."""
    value = plain(Scalar(_NOWHERE, text, plain=True))
    return text if isinstance(value, float) and not math.isfinite(value) else value


def read(text: str, scalar: Callable[[str], Any] = as_kubernetes) -> list[tuple[int, Any]]:
    """Each document with its first line. The line of a `Fatal` is one of `text`."""
    try:
        nodes = list(yaml.compose_all(text.encode(errors="replace"), _Loader))
    except yaml.MarkedYAMLError as error:
        problem = error.problem or "it cannot be parsed"
        unclosed = "could not find expected" in problem or "found unexpected" in problem
        mark = error.context_mark if unclosed and error.context_mark else error.problem_mark
        # Some go on to quote the text.
        problem = "found undefined alias" if "undefined alias" in problem else problem
        raise Fatal(f"invalid YAML: {problem}", line=mark.line + 1 if mark else None) from None
    except yaml.YAMLError:
        raise Fatal("invalid YAML: it holds a control character") from None
    # Words repeat, but the cache must not outlive this text.
    scalar = lru_cache(maxsize=1024)(scalar)
    return [(node.start_mark.line + 1, _value(node, scalar, 1)) for node in nodes]


def _value(node: yaml.Node, scalar: Callable[[str], Any], depth: int) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return scalar(node.value) if node.tag == "plain" or node.tag in _TYPED else node.value
    if depth > MAX_DEPTH:
        raise _invalid(node, f"nesting is deeper than the limit of {MAX_DEPTH} levels")
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, scalar, depth + 1) for item in node.value]

    result: dict[str, Any] = {}
    for key, item in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _invalid(key, "a key must be a plain word")
        value = _value(item, scalar, depth + 1)
        if key.value != "<<" or key.tag != "plain":
            result[key.value] = value
            continue
        for source in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise _invalid(key, "`<<` merges a mapping, or a list of mappings")
            result |= source
    return result


def _invalid(node: yaml.Node, problem: str) -> Fatal:
    return Fatal(f"invalid YAML: {problem}", line=node.start_mark.line + 1)
