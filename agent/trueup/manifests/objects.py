"""What a valid commit asks for. These values are frozen, hold no secret, and are stored as they are."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trueup.manifests.problems import Location
from trueup.sdk import Path

EXTERNAL_NAME_ANNOTATION = "crossplane.io/external-name"
PAUSED_ANNOTATION = "crossplane.io/paused"
TAKE_OVER_ANNOTATION = "trueup.dev/take-over"
# A plain Kubernetes object has no spec of ours to say these in.
DELETION_ANNOTATION = "trueup.dev/deletion-policy"
CONFIG_ANNOTATION = "trueup.dev/provider-config"

OWNER_TAG = "trueup-owner"
RESOURCE_TAG = "trueup-resource"

SECRET_PLACEHOLDER = "(secret)"
ENCODED_PLACEHOLDER = b64encode(SECRET_PLACEHOLDER.encode()).decode()

RESERVED_NAMESPACE = "trueup-system"
"""Where the secret store keeps Trueup's own entries. No manifest may name it."""


class Key(NamedTuple):
    """A manifest's identity. The API version is no part of it."""

    group: str
    kind: str
    namespace: str
    """Empty for a cluster-scoped kind."""
    name: str

    def __str__(self) -> str:
        place = f" (in {self.namespace})" if self.namespace not in ("", "default") else ""
        return f"{self.kind}/{self.name}{place}"


class SecretName(NamedTuple):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True, kw_only=True, slots=True)
class Object:
    key: Key
    version: str
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    location: Location = field(compare=False)
    """Left out of comparisons: a manifest that only moved in the tree has not changed."""

    @property
    def api_version(self) -> str:
        return f"{self.key.group}/{self.version}" if self.key.group else self.version


@dataclass(frozen=True, kw_only=True, slots=True)
class ProviderConfig(Object):
    provider: str
    spec: dict[str, Any]


@dataclass(frozen=True, kw_only=True, slots=True)
class Package(Object):
    """A `Provider` manifest."""

    package: str
    built_in: bool
    is_plugin: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Link:
    """A reference or a selector, with the manifests that it leads to."""

    path: Path
    """Of the field that it fills. Empty if it only says what comes first."""
    sibling: str
    """The name of the field's `...Ref` or `...Refs`."""
    value: str
    targets: tuple[Key, ...]
    many: bool = False
    parent: bool = False
    initial: bool = False
    """Whether it stands in `initProvider`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Ancestor:
    key: Key
    name: str = ""
    """Its name in the Composition above it."""
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True)
class Composed:
    """Where an object comes from that is not in Git itself."""

    lineage: tuple[Ancestor, ...]
    """From the claim or composite in Git down to the one that composes it."""
    name: str
    """Its name in the Composition."""
    paused: bool = False
    """Whether the one in Git is paused."""

    @property
    def root(self) -> Key:
        return self.lineage[0].key

    @property
    def parent(self) -> Key:
        return self.lineage[-1].key


@dataclass(frozen=True, kw_only=True, slots=True)
class Concealed:
    """A field that a Composition has made from a secret. The manifest has a placeholder there."""

    path: Path
    fingerprint: str | None
    """Under which the secret store has the real value. None in a plan that may not resolve secrets."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Attachment:
    """A folder of the commit. It is kept, since a restart or a deletion may need it after Git."""

    path: str
    files: dict[str, str] = field(repr=False)
    """In base64, by their paths in the folder."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Managed(Object):
    kind_id: str
    values: dict[str, Any]
    initial_values: dict[str, Any] = field(default_factory=dict)
    links: tuple[Link, ...] = ()
    management_policies: tuple[str, ...] = ("*",)
    deletion_policy: str | None = None
    connection_secret: SecretName | None = None
    config: ProviderConfig | None = None
    """None stands for the SDK's usual credentials."""
    cloud_name: str | None = None
    """Its name in the cloud, if the commit alone tells it."""
    after: tuple[Key, ...] = ()
    """Everything that must be Ready first: the targets of its links, and a parent that it names."""
    composed: Composed | None = None
    awaits: tuple[Key, ...] = ()
    """The siblings that its Composition needs first. Until then this is only a forecast, never applied."""
    concealed: tuple[Concealed, ...] = ()
    attachment: Attachment | None = None

    @property
    def external_name(self) -> str | None:
        return self.annotations.get(EXTERNAL_NAME_ANNOTATION) or None

    @property
    def is_plain(self) -> bool:
        """Whether it is a Kubernetes object that a Composition has emitted with no Object around it."""
        return "plain" in self.values and "manifest" in self.values

    @property
    def takes_over_from(self) -> str | None:
        return self.annotations.get(TAKE_OVER_ANNOTATION)

    @property
    def paused(self) -> bool:
        return not self.management_policies or self.annotations.get(PAUSED_ANNOTATION, "").lower() == "true"

    @property
    def only_observes(self) -> bool:
        return not (self.may("Create") or self.may("Update") or self.may("Delete"))

    def may(self, action: str) -> bool:
        return "*" in self.management_policies or action in self.management_policies

    @property
    def refuses_deletion(self) -> str | None:
        """Why this version is no consent to delete, or None if it is. Safety rule 1, and its only home."""
        if self.paused:
            return "it was paused"
        if self.composed and self.composed.paused:
            return f"{self.composed.root} was paused"
        if self.deletion_policy == "Orphan":
            return "its deletionPolicy was Orphan"
        if not self.may("Delete"):
            return "its managementPolicies did not allow Delete"
        if self.deletion_policy == "Delete":
            return None
        if self.key.namespace and "Delete" in self.management_policies:
            return None
        return "its manifest did not ask for deletion"


def is_same(was: Object | None, now: Object) -> bool:
    """Equal, and not only to Python, for which 1 is true. A field with no schema may hold either."""
    if isinstance(was, Managed) and isinstance(now, Managed) and was == now:
        return _booleans_agree([was.values, was.initial_values], [now.values, now.initial_values])
    return was == now


def _booleans_agree(one: Any, other: Any) -> bool:
    """Of two values that are equal."""
    if one is other:
        return True
    if isinstance(one, dict):
        return all(_booleans_agree(it, other[name]) for name, it in one.items())
    if isinstance(one, list):
        return all(map(_booleans_agree, one, other))
    return isinstance(one, bool) == isinstance(other, bool)


@dataclass(frozen=True, kw_only=True, slots=True)
class Pattern:
    """One end of a Usage. It may match a resource that has left Git, so it is never resolved for good."""

    kind_id: str
    """For a claim or a composite, which stands for all that it composes: its group and kind."""
    namespace: str
    name: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    parent: Key | None = None
    """With `matchControllerRef`, the composite that must have composed it."""

    def matches(self, manifest: Managed) -> bool:
        parent = None
        for it in manifest.composed.lineage if manifest.composed else ():
            if self._fits(f"{it.key.group}/{it.key.kind}", it.key, it.labels, parent):
                return True
            parent = it.key
        return self._fits(manifest.kind_id, manifest.key, manifest.labels, parent)

    def _fits(self, kind_id: str, key: Key, labels: dict[str, str], parent: Key | None) -> bool:
        # A cluster-scoped form and a namespaced one are one resource when it moves between them.
        elsewhere = self.namespace and key.namespace and self.namespace != key.namespace
        if kind_id != self.kind_id or elsewhere or self.parent not in (None, parent):
            return False
        if self.name is not None:
            return key.name == self.name
        return self.labels.items() <= labels.items()


@dataclass(frozen=True, kw_only=True, slots=True)
class Usage(Object):
    of: Pattern
    by: Pattern | None
    reason: str
    composed: Composed | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Declaration:
    """An XRD, Composition, Function, EnvironmentConfig, claim or composite, as Git has it."""

    key: Key
    packed: dict[str, Any]
    location: Location = field(compare=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class Instance(Object):
    """A claim or a composite, as it was last rendered."""

    spec: dict[str, Any]
    status: dict[str, Any] = field(default_factory=dict)
    """What its Composition has put there."""
    is_claim: bool = False
    is_legacy: bool = True
    """Whether Crossplane's own fields stand in `spec`, as against `spec.crossplane`."""
    composed: Composed | None = None
    """None for one that is in Git. A claim's composite counts as composed by the claim."""
    composition: str = ""
    connection_secret: SecretName | None = None
    ready: bool = False
    waiting: str = ""
    """Why it is not Ready."""
    warnings: tuple[str, ...] = ()

    # The rest is said only of one that is in Git, for its whole tree.
    inputs: tuple[Key, ...] = ()
    """The declarations that its render used."""
    trouble: str = ""
    """Why it is not Synced."""
    paused: bool = False
    behind: str = ""
    """The last commit that all its resources followed, if one has been left as it was since."""
    settled: bool = True
    """Whether all that it composes or looks at is Ready. Until then a resource that it drops may return."""
    uncertain: bool = False
    """Whether it may yet turn out to compose more, and so be the new home of what seems removed."""

    first_seen: float = field(default=0, compare=False)
    since: float = field(default=0, compare=False)
    """When its conditions last changed."""

    @property
    def root(self) -> Key:
        return self.composed.root if self.composed else self.key


@dataclass(frozen=True, kw_only=True, slots=True)
class Desired:
    commit: str = ""
    origin: str = ""
    resources: Mapping[Key, Managed] = field(default_factory=dict)
    """Each comes after all that it refers to."""
    configs: Mapping[Key, ProviderConfig] = field(default_factory=dict)
    packages: tuple[Package, ...] = ()
    usages: tuple[Usage, ...] = ()
    declarations: Mapping[Key, Declaration] = field(default_factory=dict)
    instances: Mapping[Key, Instance] = field(default_factory=dict)

    def changes_inputs(self, previous: "Desired", root: Key) -> bool:
        """Whether Git has changed anything that a claim or a composite is, or was, rendered from."""
        versions = (it.instances[root] for it in (self, previous) if root in it.instances)
        keys = {root, *(key for it in versions for key in it.inputs)}
        return any(self.declarations.get(key) != previous.declarations.get(key) for key in keys)

    def taken(self) -> defaultdict[Key, set[str]]:
        """For each resource, the names of the values that references take from it."""
        taken = defaultdict(set)
        for link in (link for manifest in self.resources.values() for link in manifest.links):
            for target in link.targets:
                taken[target].add(link.value)
        return taken

    @property
    def plugins(self) -> list[str]:
        return [it.package for it in self.packages if it.is_plugin]

    def objects(self) -> Iterator[Object]:
        yield from self.resources.values()
        yield from self.configs.values()
        yield from self.packages
        yield from self.usages
        yield from self.instances.values()
