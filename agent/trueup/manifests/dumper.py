"""Writing YAML that reads back as it was meant."""

from typing import Any

import yaml

from trueup.manifests.nodes import Scalar
from trueup.manifests.plain import plain
from trueup.manifests.problems import Location


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Quoted if either Kubernetes or PyYAML would take it for something else: `y`, `1e3`, a date."""
        tag = "tag:yaml.org,2002:str"
        mistaken = plain(Scalar(Location(""), text, plain=True)) != text or any(
            pattern.match(text) for _, pattern in self.yaml_implicit_resolvers.get(text[:1], ())
        )
        return self.represent_scalar(tag, text, "|" if "\n" in text else '"' if mistaken else None)


Dumper.add_representer(str, Dumper.represent_text)
