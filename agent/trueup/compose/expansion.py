"""All that one claim or composite in Git stands for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from trueup.compose.protocol import Severity
from trueup.compose.tree import Branch, Family, Tree
from trueup.manifests.composites import Composite
from trueup.manifests.managed import Draft
from trueup.manifests.objects import Instance, Key, SecretName, Usage
from trueup.manifests.problems import Problem
from trueup.sdk import with_path


@dataclass(frozen=True, kw_only=True, slots=True)
class Expansion:
    instances: tuple[Instance, ...]
    """The one in Git comes first."""
    drafts: tuple[Draft, ...] = ()
    usages: tuple[Usage, ...] = ()
    secrets: Mapping[SecretName, Mapping[str, str]] = field(default_factory=dict, repr=False)
    """To be written to the secret store."""
    secrets_to_come: Mapping[SecretName, Mapping[str, str]] = field(default_factory=dict, repr=False)
    """Placeholders for the keys that will be written later."""
    fields: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The real values of its concealed fields, as JSON, by fingerprint."""
    problems: tuple[Problem, ...] = ()
    failed: bool = False
    memory: str | None = None
    """What has to outlive the state. None leaves it as it is."""
    unready: tuple[Key, ...] = ()
    """What it composes or looks at that is not Ready, as far as it knows."""

    @property
    def root(self) -> Instance:
        return self.instances[0]


def left_as_it_was(root: Composite, family: Family, *, trouble: str = "", changed: bool) -> Expansion:
    """With no trouble, it is paused. Either way its resources are still kept true, and none is removed."""
    previous = family.desired
    was = previous.instances.get(root.key)
    last = was or replace(_instance(root), waiting="it has never been rendered")
    instance = replace(
        _instance(root),
        is_legacy=last.is_legacy,
        status=last.status,
        composition=last.composition,
        inputs=last.inputs,
        ready=last.ready,
        settled=last.settled,
        waiting=last.waiting,
        trouble=trouble,
        paused=not trouble,
        behind=(was.behind or (previous.commit if changed else "")) if was else "",
        uncertain=was is None or was.uncertain or (changed and bool(trouble)),
    )
    return Expansion(
        instances=(instance, *family.instances(root.key)),
        drafts=tuple(
            Draft.linked(replace(it, composed=it.composed and replace(it.composed, paused=not trouble)))
            for it in family.resources(root.key)
        ),
        usages=tuple(family.usages(root.key)),
        failed=bool(trouble),
    )


def instances_in(root: Composite, now: Tree, later: Tree) -> Iterator[Instance]:
    """A claim has the status of its composite."""
    rendered = [_rendered(branch) for branch in now.values()]
    for index, it in enumerate(rendered):
        # What mends itself once the resources are Ready is not worth a warning.
        lasting = _rendered(later[it.key]).warnings if it.key in later else it.warnings
        rendered[index] = replace(it, warnings=tuple(text for text in it.warnings if text in lasting))
    if root.is_claim:
        top = rendered[0]
        yield replace(
            _instance(root),
            status=top.status,
            composition=top.composition,
            ready=top.ready,
            waiting=top.waiting,
            warnings=top.warnings,
        )
        yield from rendered
    else:
        yield replace(rendered[0], spec=root.spec, labels=root.labels, version=root.version)
        yield from rendered[1:]
    for key, branch in later.items():
        if key not in now:
            yield replace(_rendered(branch), status={}, ready=False, waiting="it waits for its siblings")


def _instance(composite: Composite) -> Instance:
    return Instance(
        key=composite.key,
        version=composite.version,
        labels=composite.labels,
        annotations=composite.annotations,
        location=composite.location,
        spec=composite.spec,
        is_claim=composite.is_claim,
        connection_secret=composite.connection_secret,
    )


def _rendered(branch: Branch) -> Instance:
    assert branch.composite and branch.composition and branch.outcome
    outcome, status = branch.outcome, branch.status
    conditions = [
        {
            "type": it.type,
            "status": "Unknown" if it.status is None else str(it.status),
            "reason": it.reason,
            "message": it.message,
        }
        for it in outcome.conditions
    ]
    remarks = (it.message for it in outcome.results if it.severity is Severity.WARNING)
    return replace(
        _instance(branch.composite),
        status=with_path(status, ("conditions",), conditions) if conditions else status,
        composed=branch.composed,
        is_legacy="compositionRef" in branch.composite.spec,
        composition=branch.composition.key.name,
        ready=outcome.ready,
        waiting="" if outcome.ready else outcome.waiting,
        warnings=(*branch.warnings, *remarks),
    )
