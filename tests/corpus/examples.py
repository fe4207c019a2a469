"""A provider's own examples, and what they assume. Nothing here knows a cloud."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from trueup.catalog import Catalog

_PLACEHOLDER = re.compile(r"\$\{(Rand|data)(\.\w+)+\}")


@dataclass(frozen=True, kw_only=True)
class Examples:
    """Paths are relative to `folder`."""

    folder: str
    """Within the corpus."""
    emulator: str
    """The name of a fixture that has `writes` and `forget`."""
    count: int
    """How many examples are made only of supported kinds, so that none drops out unnoticed."""
    placeholders: dict[str, str] = field(default_factory=dict)
    siblings: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The examples that an example takes to be applied already."""
    supplied: dict[str, str] = field(default_factory=dict)
    """YAML that an example assumes, and no other example has."""
    prepare: dict[str, Callable] = field(default_factory=dict)
    """What an example takes to be in the cloud already. Gets the emulator."""
    exceptions: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each example that cannot pass: the cause, and words that Trueup must say of it."""

    def supported(self, corpus: Path) -> list[str]:
        folder = corpus / self.folder
        paths = (str(path.relative_to(folder)) for path in sorted(folder.rglob("*.yaml")))
        return [path for path in paths if _only_supported_kinds((folder / path).read_text())]

    def files(self, corpus: Path, path: str) -> dict[str, str]:
        """A repository that has the example."""
        texts = [(corpus / self.folder / it).read_text() for it in (path, *self.siblings.get(path, ()))]
        texts += [self.supplied[path]] if path in self.supplied else []
        return {
            f"{number}.yaml": _PLACEHOLDER.sub(lambda found: self.placeholders[found[0]], text)
            for number, text in enumerate(texts)
        }


def _only_supported_kinds(text):
    """And at least one managed resource."""
    documents = filter(None, yaml.load_all(text, yaml.CSafeLoader))
    kinds = {
        f"{'.'.join(it['apiVersion'].split('.')[:2])}/{it['kind']}"
        for it in documents
        if it["apiVersion"] != "v1" and not it["kind"].endswith("ProviderConfig")
    }
    return bool(kinds) and all(Catalog.installed().get(kind) for kind in kinds)
