"""Which Composition serves a composite. Crossplane picks one of several at random; Trueup refuses."""

from collections.abc import Sequence

from trueup.errors import TrueupError
from trueup.manifests.composites import Composite
from trueup.manifests.compositions import Composition
from trueup.manifests.definitions import Definition
from trueup.sdk import Path, format_path
from trueup.spelling import did_you_mean, listing


class NoChoice(TrueupError):
    def __init__(self, message: str, path: Path = ()) -> None:
        super().__init__(message)
        self.path = path


def choose(composite: Composite, definition: Definition, candidates: Sequence[Composition]) -> Composition:
    """`candidates` are the Compositions for the XRD's composite."""
    spec: Path = ("spec",) if definition.scope == "LegacyCluster" else ("spec", "crossplane")
    by_name = {it.key.name: it for it in candidates}
    labels = composite.composition_labels

    if name := definition.enforced_composition:
        return _named(name, by_name, f"its XRD enforces Composition/{name}", definition)
    if name := composite.composition_ref:
        return _named(name, by_name, f"it asks for Composition/{name}", definition, (*spec, "compositionRef"))
    if labels is None and (name := definition.default_composition):
        return _named(name, by_name, f"its XRD defaults to Composition/{name}", definition)

    path = () if labels is None else (*spec, "compositionSelector")
    matches = [it for it in candidates if (labels or {}).items() <= it.labels.items()]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise NoChoice(
            f"several Compositions fit it: {listing((it.key.name for it in matches), 12)}. Choose one with"
            f" {format_path(spec)}.compositionRef or a selector, or give the XRD a defaultCompositionRef",
            path,
        )
    if candidates:
        have = (f"{it.key.name} has {_spelled(it.labels)}" for it in candidates)
        raise NoChoice(f"no Composition has the labels {_spelled(labels or {})}; {listing(have)}", path)
    raise NoChoice(f"no Composition in Git has a compositeTypeRef for {definition.kind}")


def _named(
    name: str, by_name: dict[str, Composition], wish: str, definition: Definition, path: Path = ()
) -> Composition:
    if name not in by_name:
        hint = did_you_mean(name, by_name) or (f"; there is {listing(by_name)}" if by_name else "")
        raise NoChoice(f"{wish}, and Git has none of that name for {definition.kind}{hint}", path)
    return by_name[name]


def _spelled(labels: dict[str, str]) -> str:
    return ",".join(f"{name}={value}" for name, value in labels.items()) or "no labels"
