"""Writing YAML that reads back as it was meant."""

from functools import lru_cache
from typing import Any

import yaml

from trueup.manifests.nodes import Scalar
from trueup.manifests.plain import plain
from trueup.manifests.problems import Location


class _Careful(yaml.representer.SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return yaml.ScalarNode("tag:yaml.org,2002:str", text, style=_style(text))


_Careful.add_representer(str, _Careful.represent_text)


class Dumper(_Careful, yaml.SafeDumper):
    pass


class _QuickDumper(_Careful, yaml.CSafeDumper):
    """Several times quicker, but it escapes emoji."""


def as_yaml(value: Any, *, quickly: bool = False) -> str:
    dumper = _QuickDumper if quickly else Dumper
    text = yaml.dump(value, Dumper=dumper, sort_keys=False, allow_unicode=True, width=120)
    # The mark for a document's end follows a text that ends in a blank line, and looks like a cut.
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


@lru_cache(1024)
def _style(text: str) -> str | None:
    """Quoted if either Kubernetes or PyYAML would take it for something else: `y`, `1e3`, a date."""
    if "\n" in text:
        return "|"
    mistaken = plain(Scalar(Location(""), text, plain=True)) != text or any(
        pattern.match(text) for _, pattern in yaml.SafeDumper.yaml_implicit_resolvers.get(text[:1], ())
    )
    return '"' if mistaken else None
