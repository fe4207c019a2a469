"""One pass over one composite: its Composition's steps, in order. Nothing here changes an argument."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from trueup.compose.functions.registry import Functions
from trueup.compose.protocol import (
    Condition,
    Fatal,
    Function,
    Request,
    Resource,
    Response,
    Result,
    Selector,
    State,
    Unavailable,
)
from trueup.deadline import check_time
from trueup.manifests.compositions import Composition, Mode
from trueup.manifests.objects import SecretName
from trueup.manifests.plain import Json
from trueup.manifests.problems import Location
from trueup.manifests.steps import Step

Lookup = Callable[[Selector], Sequence[Json]]
Credentials = Callable[[SecretName], Mapping[str, bytes] | None]

MAX_CALLS = 6
"""How often a step is called while what it asks to see keeps changing."""

_SYSTEM_CONDITIONS = frozenset({"Ready", "Synced", "Healthy", "Responsive"})


class StepFatal(Fatal):
    """The message names the step, but not the location."""

    def __init__(self, step: Step, cause: Fatal) -> None:
        super().__init__(_in_step(step, cause), cause.path, cause.line)
        self.step = step.name
        self.location: Location = step.locate(cause.path, cause.line)


class StepUnavailable(Unavailable):
    def __init__(self, step: Step, cause: Unavailable) -> None:
        super().__init__(_in_step(step, cause))
        self.step = step.name
        self.location: Location = step.locate()


@dataclass(frozen=True, kw_only=True, slots=True)
class Pass:
    """Its values may share parts with the arguments, so copy one before changing it."""

    status: Json
    """What the steps want in the composite's status."""
    edits: Json = field(default_factory=dict)
    """What `Resources` mode alone may write to the composite's `spec` and `metadata`."""
    connection: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    ready: bool
    unready: tuple[str, ...] = ()
    """Sorted, with the skipped ones. It may be empty although a function holds the composite unready."""
    resources: Mapping[str, Resource]
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Resources that the Composition has but leaves out for now, with the reason. Never removals."""
    results: tuple[Result, ...] = ()
    conditions: tuple[Condition, ...] = ()
    context: Json = field(default_factory=dict)

    @property
    def waiting(self) -> str:
        """The message of a Ready condition that is False, in Crossplane's words."""
        names = [name for name in self.unready if name not in self.skipped] or list(self.unready)
        if len(names) > 3:
            names[3:] = [f"{len(names) - 3} more"]
        if len(names) > 2:
            names[-1] = f"and {names[-1]}"
        return f"Unready resources: {', '.join(names)}" if names else "A step holds the composite unready"


def run_pipeline(
    composition: Composition,
    observed: State,
    functions: Functions,
    *,
    lookup: Lookup,
    credentials: Credentials,
    context: Json | None = None,
) -> Pass:
    """Raises `StepFatal` or `StepUnavailable`."""
    request = Request(observed=observed, context=context or {})
    results: list[Result] = []
    conditions: dict[str, Condition] = {}
    authors: dict[str, Step] = {}
    for step in composition.steps:
        check_time()
        try:
            function = functions.resolve(step)
            given = replace(request, input=step.input, credentials=_secrets(step, credentials))
            response = _settle(function, step, given, lookup)
        except Fatal as error:
            raise StepFatal(step, error) from None
        except Unavailable as error:
            raise StepUnavailable(step, error) from None

        desired = response.desired.resources
        authors |= {name: step for name in desired if name not in request.desired.resources}
        skipped = {**request.skipped, **response.skipped}
        request = replace(
            request,
            desired=response.desired,
            context=response.context,
            skipped={name: why for name, why in skipped.items() if name not in desired},
        )
        results += [replace(result, step=step.name) for result in response.results]
        conditions |= {it.type: it for it in response.conditions if it.type not in _SYSTEM_CONDITIONS}

    # Only now, since one step may begin a resource and another complete it.
    for name, resource in request.desired.resources.items():
        if flaw := _flaw(resource.body):
            raise StepFatal(authors[name], Fatal(f"the resource {name!r} {flaw}"))
    return replace(
        _outcome(composition, request), results=tuple(results), conditions=tuple(conditions.values())
    )


def _settle(function: Function, step: Step, request: Request, lookup: Lookup) -> Response:
    """Call a step until it has seen all that it asks to see."""
    standing = {name: tuple(lookup(Selector(**vars(it)))) for name, it in step.requirements.items()}
    request = replace(request, required=standing)
    asked: Mapping[str, Selector] = {}
    for _ in range(MAX_CALLS):
        response = function.run(request)
        if response.requirements == asked:
            return response
        asked = response.requirements
        answers = {name: tuple(lookup(selector)) for name, selector in asked.items()}
        request = replace(request, context=response.context, required=standing | answers)
    raise Fatal(f"the resources that it asks to see were still changing after {MAX_CALLS} calls")


def _secrets(step: Step, credentials: Credentials) -> dict[str, Mapping[str, bytes]]:
    found = {}
    for name, secret in step.credentials.items():
        data = credentials(secret)
        if data is None:
            raise Unavailable(f"the credential {name!r} needs the secret {secret}, which does not exist")
        found[name] = data
    return found


def _flaw(body: Json) -> str | None:
    for name in ("apiVersion", "kind"):
        if not body.get(name) or not isinstance(body[name], str):
            return f"has no {name}"
    metadata = body.get("metadata") or {}
    if not isinstance(metadata, dict):
        return "has a metadata that is not a block of fields"
    for name, expected, noun in (
        *((name, dict, "a map") for name in ("labels", "annotations")),
        *((name, str, "a string") for name in ("name", "generateName", "namespace")),
        ("ownerReferences", list, "a list"),
    ):
        if not isinstance(metadata.get(name), expected | None):
            return f"has a metadata.{name} that is not {noun}"
    return None


def _outcome(composition: Composition, last: Request) -> Pass:
    composite, resources = last.desired.composite, last.desired.resources
    status = composite.body.get("status") or {}
    if not isinstance(status, dict):
        raise StepFatal(composition.steps[-1], Fatal("the composite's status must be a block of fields"))

    editable = ("spec", "metadata") if composition.mode is Mode.RESOURCES else ()
    unready = sorted([*last.skipped, *(name for name, it in resources.items() if not it.ready)])
    return Pass(
        status=status,
        edits={name: composite.body[name] for name in editable if name in composite.body},
        connection=composite.connection,
        ready=not unready if composite.ready is None else composite.ready,
        unready=() if composite.ready else tuple(unready),
        resources=resources,
        skipped=last.skipped,
        context=last.context,
    )


def _in_step(step: Step, cause: Exception) -> str:
    return str(cause) if step.native else f"step {step.name!r}: {cause}"
