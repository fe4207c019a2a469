"""A step's input: the program, its settings, and what its output is for."""

import re
from dataclasses import dataclass

from trueup.compose.functions.program_input import Fields
from trueup.compose.protocol import Fatal
from trueup.manifests.plain import Json
from trueup.spelling import did_you_mean, listing

PATH = ("spec", "source")
TARGETS = ("Default", "Resources", "PatchDesired", "PatchResources", "XR")

_SPEC = ("source", "config", "credentials", "dependencies", "params", "resources", "target", "ttl")
_FLAGS = {
    "sortKeys": "sort_keys",
    "showHidden": "show_hidden",
    "disableNone": "disable_none",
    "strictRangeCheck": "strict_range_check",
}
# `debug` and `vendor` change nothing in the output of a program that has no dependencies.
_CONFIG = (*_FLAGS, "arguments", "settings", "overrides", "pathSelectors", "debug", "vendor")
_ELSEWHERE = re.compile(r"([a-z+]+://|git::|git@|\.{0,2}/|(github|gitlab)\.com/|bitbucket\.org/)\S*")


@dataclass(frozen=True, kw_only=True)
class Source:
    program: str
    target: str
    params: Json
    arguments: dict[str, str]
    settings: Json
    """By the names that KCL's API has for them."""
    bases: dict[str, Json]


def read(step_input: Json) -> Source:
    spec = Fields(step_input, (), ("apiVersion", "kind", "metadata", "spec")).section("spec", _SPEC)
    program = spec.required_text("source")
    if _ELSEWHERE.fullmatch(program.strip()):
        message = "only inline KCL is run, and nothing is fetched from OCI, Git, a URL or a path"
        raise Fatal(f"{message}; put the program itself here", PATH)
    if spec.text("dependencies").strip():
        message = "dependencies are not fetched; remove them, and write plain dicts in place of their schemas"
        raise Fatal(message, ("spec", "dependencies"))

    target = spec.text("target") or "Default"
    if target not in TARGETS:
        message = f"target must be {listing(TARGETS, word='or')}{did_you_mean(target, TARGETS)}"
        raise Fatal(message, ("spec", "target"))

    config = spec.section("config", _CONFIG)
    if config.texts("settings"):
        raise Fatal("settings names files, and a program can read none", (*config.path, "settings"))
    settings: Json = {theirs: config.flag(ours) for ours, theirs in _FLAGS.items()}
    settings |= {"overrides": config.texts("overrides"), "path_selector": config.texts("pathSelectors")}
    return Source(
        program=program,
        target=target,
        params=spec.mapping("params"),
        arguments=_arguments(config),
        settings=settings,
        bases=_bases(spec) if target == "PatchResources" else {},
    )


def _arguments(config: Fields) -> dict[str, str]:
    arguments = {}
    for index, argument in enumerate(config.texts("arguments")):
        name, equals, value = argument.partition("=")
        if not (name and equals):
            raise Fatal("an argument reads name=value", (*config.path, "arguments", index))
        arguments[name] = value
    return arguments


def _bases(spec: Fields) -> dict[str, Json]:
    bases = {}
    for resource in spec.sections("resources", ("name", "base")):
        if not resource.mapping("base"):
            raise Fatal("a resource needs a base", resource.path)
        bases[resource.required_text("name")] = resource.mapping("base")
    if not bases:
        raise Fatal("the target PatchResources needs spec.resources", ("spec", "target"))
    return bases
