"""Rendering one tree until it holds still.

Crossplane gets there in many passes: a value goes up through a composite's status, and down to a sibling
on the next. Here those passes are rounds, and only the last one counts.
"""

from dataclasses import replace

from trueup.catalog import UnknownKind
from trueup.compose.children import COMPOSITE_LABEL, child_of
from trueup.compose.claims import composite_of
from trueup.compose.identity import composite_name, namer_of, uid_of
from trueup.compose.inquiry import Answers, Inquiry
from trueup.compose.observed import with_status
from trueup.compose.pipeline import Pass, run_pipeline
from trueup.compose.plain_objects import plain_entry
from trueup.compose.protocol import Fatal, Resource, State
from trueup.compose.selection import NoChoice, choose
from trueup.compose.sight import Sight
from trueup.compose.tree import Branch, Child, Sort, Tree, lineage_of
from trueup.manifests.composites import Composite, read_composite
from trueup.manifests.compositions import Composition
from trueup.manifests.definitions import Definition, pruned_status
from trueup.manifests.fields import FieldReader
from trueup.manifests.metadata import is_name
from trueup.manifests.nodes import Mapping
from trueup.manifests.objects import TAKE_OVER_ANNOTATION, Composed, Key, SecretName
from trueup.manifests.plain import Json, as_node
from trueup.manifests.problems import Location, Report
from trueup.manifests.resolve import merge
from trueup.manifests.shapes import as_object
from trueup.sdk import format_path, with_path

MOST_ROUNDS = 25
"""A tree that is still changing by then shows the time, or something random."""
MOST_DEPTH = 10
MOST_OBJECTS = 2000

_USAGE_GROUPS = ("apiextensions.crossplane.io", "protection.crossplane.io")
_SECRET = "writeConnectionSecretToRef"


class Renderer:
    def __init__(self, inquiry: Inquiry, root: Composite, sight: Sight) -> None:
        self._inquiry = inquiry
        self._root = root
        self._sight = sight
        self._namer = namer_of(root, inquiry.answers.world.owner)
        self._start: Tree = {}
        self._last: Tree = {}
        self._next: dict[Key, Branch] = {}
        self._nested: dict[Key, tuple[Json, Composite | None]] = {}
        self._moved = self._is_blind = False
        self._objects = 0
        self._top_key = root.key

    def render(self, start: Tree) -> Tree:
        """`start` is what the first round observes. Raises `NoChoice`, `Fatal` and `Unavailable`."""
        self._last = self._start = {key: replace(branch, observed=None) for key, branch in start.items()}
        top, composed = self._top()
        self._top_key = top.key
        for number in range(MOST_ROUNDS):
            self._is_blind = self._sight.eager and number == 0
            self._next, self._moved, self._objects = {}, False, 0
            self._grow(top, composed)
            self._last = self._next
            if not self._moved:
                break
        return self._last

    def _top(self) -> tuple[Composite, Composed | None]:
        root = self._root
        if not root.is_claim:
            return root, None
        definition = self._definition(root.key)
        key = Key(definition.group, definition.kind, "", composite_name(self._namer, root))
        body = composite_of(as_object(root, root.spec), root.api_version, key.kind, key.name)
        composite = replace(
            root,
            key=key,
            is_claim=False,
            connection_secret=None,
            spec=body["spec"],
            labels=body["metadata"]["labels"],
            annotations=body["metadata"].get("annotations", {}),
        )
        return composite, Composed(lineage=lineage_of(root, None), name="")

    def _grow(self, composite: Composite, composed: Composed | None) -> None:
        key = composite.key
        lineage = lineage_of(composite, composed)
        if len(lineage) > MOST_DEPTH:
            raise Fatal(f"composites are nested more than {MOST_DEPTH} deep; does {key.kind} compose itself?")
        if key in self._next:
            raise Fatal(f"it composes {key} twice")
        branch = self._next[key] = self._branch(composite, composed)
        self._objects += len(branch.children)
        if self._objects > MOST_OBJECTS:
            raise Fatal(f"it composes more than {MOST_OBJECTS:,} objects")

        for name, child in branch.children.items():
            if child.sort is Sort.COMPOSITE and (nested := self._read_nested(child)):
                try:
                    self._grow(nested, Composed(lineage=lineage, name=name))
                except NoChoice as error:
                    raise NoChoice(f"its {child.key.kind} {name!r}: {error}") from None

    def _branch(self, composite: Composite, composed: Composed | None) -> Branch:
        inquiry, key = self._inquiry, composite.key
        definition = self._definition(key)
        composition = choose(composite, definition, inquiry.ask(Answers.compositions, (key.group, key.kind)))
        inquiry.used.update([composition.key, *(it.key for it in inquiry.ask(Answers.packages))])
        composite = self._completed(composite, definition, composition)

        last = self._last.get(key) or Branch(status={}, children={})
        body = with_path(as_object(composite, composite.spec), ("metadata", "uid"), self._uid(key))
        body = merge(body, last.outcome.edits) if last.outcome else body
        earlier = {**last.resting, **last.children}
        seen = {name: self._observe(child) for name, child in earlier.items() if not self._is_blind}
        observed = State(
            composite=self._observe_self(composite, composed, body, last),
            resources={name: resource for name, resource in seen.items() if resource},
        )
        if observed == last.observed and composition is last.composition:
            return last

        self._moved = True
        outcome = run_pipeline(
            composition,
            observed,
            inquiry.answers.library.functions,
            lookup=self._sight.lookup,
            credentials=self._sight.credentials,
        )
        status, dropped = pruned_status(definition, definition.storage_version, outcome.status)
        # One that an early round left out has not lost its name.
        named = {**self._start[key].children, **earlier} if key in self._start else earlier
        children = {
            name: self._child(body, name, it.body, named.get(name)) for name, it in outcome.resources.items()
        }
        warnings = [
            *(f"{format_path(path)} is not in the XRD's schema, so it is dropped" for path in dropped),
            *(kept := _kept_names(outcome, children)),
        ]
        return Branch(
            status=status,
            children=children,
            resting={name: it for name, it in earlier.items() if name in outcome.skipped},
            ready=outcome.ready,
            composite=composite,
            composed=composed,
            composition=composition,
            observed=observed,
            outcome=outcome,
            warnings=tuple(warnings),
            keeps_names=bool(kept),
        )

    def _completed(self, composite: Composite, definition: Definition, composition: Composition) -> Composite:
        """With all that Crossplane fills in before the first step runs."""
        modern = () if definition.scope == "LegacyCluster" else ("crossplane",)
        spec = with_path(composite.spec, (*modern, "compositionRef"), {"name": composition.key.name})
        secret = composite.connection_secret
        if secret is None and composition.secrets_namespace and not modern:
            secret = SecretName(composition.secrets_namespace, self._uid(composite.key))
            spec[_SECRET] = secret._asdict()
        return replace(
            composite,
            version=definition.storage_version,
            labels={COMPOSITE_LABEL: composite.key.name} | composite.labels,
            spec=spec,
            connection_secret=secret,
        )

    def _observe_self(
        self, composite: Composite, composed: Composed | None, body: Json, last: Branch
    ) -> Resource:
        is_claimed = self._root.is_claim and composed is not None and composed.parent == self._root.key
        secrets = [
            it
            for it in (self._root.connection_secret if is_claimed else None, composite.connection_secret)
            if it
        ]
        rendered = last.outcome.connection if last.outcome and secrets else {}
        return Resource(
            body=with_status(body, last.status, ready=last.ready),
            connection=self._sight.own_connection(secrets, rendered),
        )

    def _observe(self, child: Child) -> Resource | None:
        if child.sort is not Sort.COMPOSITE:
            return self._sight.child(child)
        branch = self._last.get(child.key)
        if branch is None:
            return Resource(body=child.body) if self._sight.eager else None
        body, connection = child.body, {}
        if branch.composite and branch.composition and branch.outcome:
            body = merge(as_object(branch.composite, branch.composite.spec), body)
            written = body, [step.input for step in branch.composition.steps]
            connection = self._sight.nested_connection(branch.outcome.connection, written)
        return Resource(body=with_status(body, branch.status, ready=branch.ready), connection=connection)

    def _child(self, parent: Json, name: str, desired: Json, earlier: Child | None) -> Child:
        group, _, version = desired["apiVersion"].rpartition("/")
        kind, catalog = desired["kind"], self._inquiry.answers.library.catalog
        is_same = earlier is not None and (earlier.key.group, earlier.key.kind) == (group, kind)
        # A name that lacks a sibling's value could not have been applied, and so it does not stick.
        sticks = earlier is not None and is_same and is_name(earlier.key.name)
        body = child_of(parent, name, desired, earlier.body if earlier and sticks else None)

        if other := self._root.annotations.get(TAKE_OVER_ANNOTATION):
            body["metadata"]["annotations"].setdefault(TAKE_OVER_ANNOTATION, other)

        sort, entry, namespaced = Sort.OTHER, None, False
        if group in catalog.groups:
            try:
                (entry, namespaced), sort = catalog.served(group, version, kind), Sort.MANAGED
            except UnknownKind:
                sort = Sort.OTHER
        elif (group, kind) == ("", "Secret"):
            sort, namespaced = Sort.SECRET, True
        elif group in _USAGE_GROUPS and kind in ("Usage", "ClusterUsage"):
            sort, namespaced = Sort.USAGE, (group, kind) == (_USAGE_GROUPS[1], "Usage")
        elif (definition := self._inquiry.ask(Answers.definition, (group, kind))) and definition.kind == kind:
            sort, namespaced = Sort.COMPOSITE, definition.scope == "Namespaced"
        elif entry := plain_entry(catalog, body, self._inquiry.ask(Answers.composite_types)):
            sort, namespaced = Sort.MANAGED, "namespace" in body["metadata"]
        namespace = (body["metadata"].get("namespace") or "default") if namespaced else ""
        key = Key(group, kind, namespace, body["metadata"]["name"])
        return Child(key=key, sort=sort, body=body, kind=entry.kind if entry else None)

    def _read_nested(self, child: Child) -> Composite | None:
        if self._nested.get(child.key, (None,))[0] != child.body:
            definition = self._definition(child.key)
            self._nested[child.key] = (
                child.body,
                read_nested(child, definition, self._root.location, Report()),
            )
        return self._nested[child.key][1]

    def _uid(self, key: Key) -> str:
        """A claim's composite has the claim's, so that its own kind and name play no part."""
        return uid_of(self._namer, self._root.key if key == self._top_key else key)

    def _definition(self, key: Key) -> Definition:
        definition = self._inquiry.ask(Answers.definition, (key.group, key.kind))
        assert definition is not None
        self._inquiry.used.add(definition.key)
        return definition


def as_document(child: Child, at: Location) -> Mapping:
    document = as_node(child.body, at)
    assert isinstance(document, Mapping)
    return document


def read_nested(child: Child, definition: Definition, at: Location, report: Report) -> Composite | None:
    return read_composite(FieldReader(report, at), as_document(child, at), definition)


def _kept_names(outcome: Pass, children: dict[str, Child]) -> list[str]:
    asked = {name: (it.body.get("metadata") or {}).get("name") for name, it in outcome.resources.items()}
    return [
        f"{name!r} keeps its name, {child.key.name}, although the Composition now gives another."
        " For a new resource, change its key too"
        for name, child in children.items()
        if asked[name] and asked[name] != child.key.name and child.sort in (Sort.MANAGED, Sort.COMPOSITE)
    ]
