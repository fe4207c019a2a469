"""A rendered tree, read as manifests. Each is held to all that one in Git is."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from trueup.compose.inquiry import Answers, Inquiry
from trueup.compose.plain_objects import read_plain
from trueup.compose.renderer import as_document, read_nested
from trueup.compose.tree import Branch, Child, Sort, Tree, lineage_of
from trueup.manifests.composites import Composite
from trueup.manifests.compositions import Composition, Mode
from trueup.manifests.fields import FieldReader
from trueup.manifests.files import FileReader, Stranger
from trueup.manifests.managed import Draft
from trueup.manifests.metadata import SECRET_KEY, is_name
from trueup.manifests.objects import Composed, Key, SecretName, Usage
from trueup.manifests.problems import Location, Problem, Report
from trueup.manifests.resolve import is_unknown
from trueup.manifests.supporting import GitSecret, read_secret, read_usage

_STRUCTURAL = ("unknown field", "Trueup has no kind", "cannot be composed", "cannot honour", "has no version")


@dataclass(frozen=True, kw_only=True)
class Flaw:
    """What is wrong with one composed object."""

    slot: tuple[Key, str]
    """Its composite, and its name in the Composition."""
    message: str
    location: Location = field(compare=False)
    guessed: bool = field(compare=False)
    """Whether the object has a forecast's placeholders, which may be all that is wrong."""
    may_fill: bool = field(default=False, compare=False)
    """Whether a field is missing, and the Composition has values from the cloud that might fill it."""

    @property
    def is_structural(self) -> bool:
        """Whether no value that the cloud has yet to give could mend it."""
        return any(words in self.message for words in _STRUCTURAL)


@dataclass
class Harvest:
    is_guess: bool = False
    drafts: dict[Key, Draft] = field(default_factory=dict)
    usages: dict[Key, Usage] = field(default_factory=dict)
    secrets: dict[SecretName, Mapping[str, str]] = field(default_factory=dict, repr=False)
    flaws: list[Flaw] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    skipped: set[tuple[Key, str]] = field(default_factory=set)
    """The slots of what the Compositions have, and leave out for now."""


class Harvester:
    """For one expansion, whose renders have most of their resources in common."""

    def __init__(self, inquiry: Inquiry, files: FileReader, root: Composite) -> None:
        self._inquiry = inquiry
        self._files = files
        self._root = root
        self._readings: dict[tuple[str, bool], tuple[object, list[Problem]]] = {}

    def harvest(self, tree: Tree, *, is_guess: bool = False) -> Harvest:
        harvest, names = Harvest(is_guess=is_guess), dict[Key, str]()
        for key, branch in tree.items():
            assert branch.composite and branch.outcome and branch.composition
            lineage = lineage_of(branch.composite, branch.composed)
            harvest.skipped.update((key, name) for name in branch.outcome.skipped)
            for name, child in branch.children.items():
                report = Report()
                if child.key in names:
                    report.error(self._root.location, f"it is {child.key}, and so is {names[child.key]!r}")
                else:
                    names[child.key] = name
                    prunes = branch.composition.mode is Mode.RESOURCES
                    self._read(child, Composed(lineage=lineage, name=name), report, harvest, prunes)
                harvest.flaws += [
                    Flaw(
                        slot=(key, name),
                        message=f"the {child.key.kind} {name!r}: {problem.message}",
                        location=_locate(branch.composition, name),
                        guessed=is_unknown(child.body),
                        may_fill=" is required" in problem.message and _reads_the_cloud(tree),
                    )
                    for problem in report.problems
                    if not problem.warning
                ]
                harvest.warnings += [
                    Problem(
                        _locate(branch.composition, name),
                        f"the {child.key.kind} {name!r}: {it.message}",
                        True,
                    )
                    for it in report.problems
                    if it.warning and child.sort is Sort.MANAGED
                ]
            self._connection_secrets(branch, harvest)
        return harvest

    def _read(self, child: Child, composed: Composed, report: Report, harvest: Harvest, prunes: bool) -> None:
        at, key = self._root.location, child.key
        if child.sort is Sort.COMPOSITE:
            definition = self._inquiry.ask(Answers.definition, (key.group, key.kind))
            assert definition is not None
            read_nested(child, definition, at, report)
        elif child.sort is Sort.SECRET:
            secret = read_secret(FieldReader(report, at), as_document(child, at))
            if isinstance(secret, GitSecret) and not report.errors:
                harvest.secrets[SecretName(key.namespace, key.name)] = secret.data
        elif child.sort is Sort.USAGE:
            catalog = self._inquiry.answers.library.catalog
            reader, document = FieldReader(report, at), as_document(child, at)
            usage = read_usage(reader, document, catalog, bool(key.namespace), composed.parent)
            if isinstance(usage, Usage) and not report.errors:
                harvest.usages[key] = replace(usage, composed=composed)
        elif self._inquiry.ask(Answers.definition, (key.group, key.kind)):
            report.error(at, "a claim cannot be composed; compose its composite")
        else:
            found = self._resource(child, report, prunes)
            if isinstance(found, Draft):
                # A rule for a name cannot be held against a placeholder.
                if harvest.is_guess and is_name(key.name):
                    report.problems = [it for it in report.problems if not is_unknown(it.message)]
                if all(it.warning for it in report.problems):
                    harvest.drafts[key] = replace(found, manifest=replace(found.manifest, composed=composed))
            elif isinstance(found, Stranger):
                report.error(at, found.problem.message.partition(", or list the file")[0])
            elif found:
                report.error(at, f"a {key.kind} cannot be composed; commit it")

    def _resource(self, child: Child, report: Report, prunes: bool) -> object:
        # As text, since to Python 1 and true are equal. Only the first render has a generateName.
        metadata = sorted(repr(it) for it in child.body["metadata"].items() if it[0] != "generateName")
        reading = repr({**child.body, "metadata": metadata}), prunes
        if reading not in self._readings:
            at, own, catalog = self._root.location, Report(), self._inquiry.answers.library.catalog
            is_plain = child.kind and child.kind.schema.embeds and child.key.group not in catalog.groups
            found = (
                read_plain(FieldReader(own, at), catalog, child)
                if is_plain
                else self._files.manifest(as_document(child, at), own, prunes=prunes)
            )
            self._readings[reading] = found, own.problems
        result, problems = self._readings[reading]
        report.problems += problems
        return result

    def _connection_secrets(self, branch: Branch, harvest: Harvest) -> None:
        assert branch.composite and branch.outcome
        key = branch.composite.key
        definition = self._inquiry.ask(Answers.definition, (key.group, key.kind))
        allowed = definition.connection_secret_keys if definition else ()
        details = {
            name: value.decode(errors="replace")
            for name, value in branch.outcome.connection.items()
            if name in allowed or not allowed
        }
        is_claimed = branch.composed is not None and branch.composed.parent == self._root.key
        claims = self._root.connection_secret if is_claimed and self._root.is_claim else None
        for secret in filter(None, (branch.composite.connection_secret, claims)):
            harvest.secrets[secret] = {name: it for name, it in details.items() if SECRET_KEY.fullmatch(name)}
            harvest.flaws += [
                Flaw(
                    slot=(key, ""),
                    message=f"the connection detail {name!r} may have only letters, digits and -_.",
                    location=branch.composition.location if branch.composition else self._root.location,
                    guessed=False,
                )
                for name in details.keys() - harvest.secrets[secret].keys()
            ]


def _reads_the_cloud(tree: Tree) -> bool:
    return any("atProvider" in str(it.composition.steps) for it in tree.values() if it.composition)


def _locate(composition: Composition, name: str) -> Location:
    """Where the Composition has the resource, as nearly as can be told."""
    for step in composition.steps:
        resources = step.input.get("resources")
        for index, resource in enumerate(resources) if isinstance(resources, list) else ():
            if isinstance(resource, dict) and resource.get("name") == name:
                return step.locate(("resources", index))
    return next(
        (step.locate() for step in composition.steps if name in str(step.input)), composition.location
    )
