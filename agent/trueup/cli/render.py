"""`trueup render`: one pass over one composite, from files, as `crossplane render` does it."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import yaml

from trueup.cli.render_inputs import load, matches, pairs, read_context, read_observed, read_secrets
from trueup.cli.render_subject import Subject, find_subject
from trueup.cli.terminal import printable
from trueup.compose.children import child_of
from trueup.compose.functions.registry import Functions
from trueup.compose.pipeline import Pass, StepFatal, StepUnavailable, run_pipeline
from trueup.compose.protocol import Resource, Severity, State
from trueup.errors import TrueupError
from trueup.manifests.compositions import Composition, FunctionPackage, read_composition, read_function
from trueup.manifests.definitions import read_definition
from trueup.manifests.dumper import Dumper
from trueup.manifests.fields import FieldReader
from trueup.manifests.nodes import Mapping
from trueup.manifests.plain import Json, plain
from trueup.manifests.problems import Location, Report
from trueup.manifests.resolve import merge

_T = TypeVar("_T")

_RUNTIME = "render.crossplane.io/runtime"
_TARGET = "render.crossplane.io/runtime-development-target"
_RENDER = "render.crossplane.io/v1beta1"
_FIXED_TIME = "2024-01-01T00:00:00Z"


@dataclass(frozen=True, kw_only=True)
class Flags:
    composite: Path
    composition: Path
    functions: Sequence[Path] = ()
    definitions: Sequence[Path] = ()
    observed: Sequence[Path] = ()
    required: Sequence[Path] = ()
    credentials: Sequence[Path] = ()
    context_files: Sequence[str] = ()
    context_values: Sequence[str] = ()
    addresses: dict[str, str] = field(default_factory=dict)
    annotations: Sequence[str] = ()
    full_composite: bool = False
    results: bool = False
    context: bool = False
    timeout: float = 60


def show_render(flags: Flags) -> bool:
    report = Report()
    try:
        documents = render(flags, report)
    finally:
        for problem in dict.fromkeys(report.problems):
            print(printable(str(problem)), file=sys.stderr)
    if documents:
        print(yaml.dump_all(documents, Dumper=Dumper, explicit_start=True, allow_unicode=True), end="")
    return bool(documents)


def render(flags: Flags, report: Report) -> list[Json]:
    """The documents to print; none if `report` has gained an error."""
    composites = load([flags.composite], report)
    compositions = _read([flags.composition], "Composition", read_composition, report)
    definitions = _read(flags.definitions, "CompositeResourceDefinition", read_definition, report)
    packages = _read(flags.functions, "Function", read_function, report)
    required = [plain(it) for it in load(flags.required, report)]
    secrets = read_secrets(_of_kind(flags.credentials, "Secret", report), report)
    observed = read_observed(load(flags.observed, report), secrets, report)
    context = read_context(flags.context_files, flags.context_values, report)
    if report.errors:
        return []

    subject = find_subject(composites, compositions, definitions, report)
    composition = subject.composition
    functions = Functions(packages, _in_development(composition, packages, flags, report) | flags.addresses)
    for problem in functions.check(composition):
        report.error(problem.location, problem.message)
    if report.errors:
        return []

    state = State(composite=Resource(body=subject.observed), resources=observed)
    try:
        outcome = _within(
            flags.timeout,
            lambda: run_pipeline(
                composition,
                state,
                functions,
                lookup=lambda selector: [it for it in required if matches(selector, it)],
                credentials=secrets.get,
                context=context,
            ),
        )
    except (StepFatal, StepUnavailable) as failure:
        report.error(failure.location, str(failure))
        return []

    steps = {step.name: step for step in composition.steps}
    for result in outcome.results:
        if result.severity is Severity.WARNING and not flags.results:
            report.warn(steps[result.step].locate(result.path), result.message)
    return list(_documents(subject, observed, outcome, flags))


def _of_kind(paths: Sequence[Path], kind: str, report: Report) -> list[Mapping]:
    errors = report.errors
    found = [it for it in load(paths, report) if it.text("kind") == kind]
    if paths and not found and report.errors == errors:
        report.error(Location(str(paths[0])), f"this holds no {kind}")
    return found


def _read(
    paths: Sequence[Path], kind: str, read: Callable[[FieldReader, Mapping], _T | None], report: Report
) -> list[_T]:
    found = (read(FieldReader(report, it.at), it) for it in _of_kind(paths, kind, report))
    return [it for it in found if it is not None]


def _in_development(
    composition: Composition, packages: list[FunctionPackage], flags: Flags, report: Report
) -> dict[str, str]:
    """The addresses that Functions give by their annotations."""
    everywhere = pairs(flags.annotations, "--function-annotations", "KEY=VALUE")
    declared, functions = {it.key.name: it.annotations for it in packages}, Functions(packages)
    addresses = {}
    for step in composition.steps:
        annotations = declared.get(step.function, {}) | everywhere
        if annotations.get(_RUNTIME) != "Development" or step.native or step.function in flags.addresses:
            continue
        # The examples of the built-in functions carry this annotation, for those who work on them.
        if _TARGET not in annotations and functions.is_built_in(step):
            report.warn(
                step.locate(),
                f"the built-in {step.function} is used; to reach your own, add the annotation {_TARGET}",
            )
        else:
            addresses[step.function] = annotations.get(_TARGET, "localhost:9443")
    return addresses


def _within(seconds: float, work: Callable[[], Pass]) -> Pass:
    outcome: Future[Pass] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    # A daemon, so that a function which never answers does not keep the process alive.
    threading.Thread(target=run, name="render", daemon=True).start()
    try:
        return outcome.result(seconds)
    except TimeoutError:
        raise TrueupError(f"the render did not end within {seconds:g}s; allow more with --timeout") from None


def _documents(
    subject: Subject, observed: dict[str, Resource], outcome: Pass, flags: Flags
) -> Iterator[Json]:
    yield _composite(subject.given, outcome, full=flags.full_composite)
    for name, resource in sorted(outcome.resources.items()):
        yield child_of(subject.observed, name, resource.body, observed.get(name, Resource()).body)
    for result in outcome.results if flags.results else ():
        severity = f"SEVERITY_{result.severity.name}"
        fields = {"step": result.step, "severity": severity, "message": result.message}
        yield {"apiVersion": _RENDER, "kind": "Result", **fields}
    if flags.context:
        yield {"apiVersion": _RENDER, "kind": "Context", "fields": outcome.context}


def _composite(given: Json, outcome: Pass, *, full: bool) -> Json:
    if outcome.ready:
        conditions = [_condition("Ready", True, "Available", "")]
    else:
        conditions = [_condition("Ready", False, "Creating", outcome.waiting)]
    conditions += [_condition(it.type, it.status, it.reason, it.message) for it in outcome.conditions]

    body = {name: value for name, value in given.items() if full or name in ("apiVersion", "kind")}
    if not full:
        body["metadata"] = {
            name: it for name, it in given["metadata"].items() if name in ("name", "namespace")
        }
    return merge(body, outcome.edits) | {"status": outcome.status | {"conditions": conditions}}


def _condition(name: str, status: bool | None, reason: str, message: str) -> Json:
    state = "Unknown" if status is None else str(status)
    condition = {"type": name, "status": state, "reason": reason, "lastTransitionTime": _FIXED_TIME}
    return condition | {"message": message} if message else condition
