"""The fields that Upbound's CRDs give a kind. Nothing here knows a cloud."""

import re

import yaml

# The corpus has examples of these and no CRD.
WITHOUT_CRD = {"ClusterParameterGroup"}


def fields_of(corpus, entry):
    """The dotted path of each innermost field of `forProvider`, in any version that is served."""
    plural = re.sub("(?<![ae])y$", "ie", entry.kind.name.lower()).replace("alias", "aliase").removesuffix("s")
    paths = set()
    for file in corpus.glob(f"*provider-upjet-*/crds/**/{entry.id.partition('/')[0]}.*_{plural}s.yaml"):
        crd = next(filter(None, yaml.load_all(file.read_text(), yaml.CSafeLoader)))["spec"]
        for version in filter(lambda it: it["served"], crd["versions"]):
            spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
            paths |= set(_paths(spec["properties"]["forProvider"]))
    return {path for path in paths if not any(other.startswith(f"{path}.") for other in paths)}


def _paths(block):
    """A Ref or a Selector only fills another field, and is not counted."""
    for name, field in block.get("items", block).get("properties", {}).items():
        if name.endswith("SecretRef"):
            yield name
        elif not name.endswith(("Ref", "Refs", "Selector")):
            yield name
            yield from (f"{name}.{inner}" for inner in _paths(field))
