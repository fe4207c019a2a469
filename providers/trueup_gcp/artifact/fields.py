"""The `forProvider` of a RegistryRepository."""

from typing import Annotated, Literal

from trueup.sdk import (
    Api,
    Default,
    Fields,
    IgnoreCase,
    Immutable,
    Reference,
    Required,
    Sticky,
    Tags,
    Unobserved,
    Unordered,
)
from trueup_gcp.blocks import Choice
from trueup_gcp.comparisons import Age
from trueup_gcp.kind import Project

Prefixes = Annotated[list[str] | None, Default(None), Unordered()]
Text = Annotated[str | None, Default(None)]

_REPOSITORY = Reference("artifact.gcp/RegistryRepository", value="id")


class CleanupCondition(Fields):
    newer_than: Annotated[str | None, Default(None), Age()] = None
    older_than: Annotated[str | None, Default(None), Age()] = None
    package_name_prefixes: Prefixes = None
    tag_prefixes: Prefixes = None
    tag_state: Annotated[Literal["TAGGED", "UNTAGGED", "ANY"] | None, Default("ANY")] = None
    version_name_prefixes: Prefixes = None


class MostRecentVersions(Fields):
    keep_count: Annotated[int | None, Default(0)] = None
    package_name_prefixes: Prefixes = None


class CleanupPolicy(Choice):
    one_of = ("condition", "mostRecentVersions")

    action: Annotated[Literal["DELETE", "KEEP"] | None, Required()] = None
    """A version that both match is kept."""
    condition: CleanupCondition | None = None
    id: Annotated[str | None, Required()] = None
    most_recent_versions: MostRecentVersions | None = None
    """Only for KEEP."""


class DockerConfig(Fields):
    immutable_tags: Annotated[bool | None, Default(False), Sticky()] = None
    """Forbids moving or deleting a tag."""


class MavenConfig(Fields):
    allow_snapshot_overwrites: Annotated[bool | None, Default(False)] = None
    version_policy: Annotated[
        Literal["VERSION_POLICY_UNSPECIFIED", "RELEASE", "SNAPSHOT"] | None,
        Default("VERSION_POLICY_UNSPECIFIED"),
    ] = None


class CustomRepository(Fields):
    uri: str | None = None


class CommonRepository(Fields):
    uri: Annotated[str | None, Required(), _REPOSITORY] = None
    """A registry's address, or another repository as projects/P/locations/L/repositories/R."""


class Upstream(Choice):
    one_of = ("customRepository", "publicRepository")

    custom_repository: CustomRepository | None = None
    public_repository: Literal["DOCKER_HUB", "MAVEN_CENTRAL", "NPMJS", "PYPI"] | None = None


class Distribution(Fields):
    repository_base: Annotated[str | None, Required()] = None
    """Such as DEBIAN, UBUNTU, ROCKY or EPEL."""
    repository_path: Annotated[str | None, Required()] = None


class SystemUpstream(Fields):
    public_repository: Distribution | None = None


class UsernamePasswordCredentials(Fields):
    unsupported = ("passwordSecretVersionRef", "passwordSecretVersionSelector")

    password_secret_version: Text = None
    """Where Secret Manager has the password, as projects/P/secrets/S/versions/V."""
    username: Text = None


class UpstreamCredentials(Fields):
    username_password_credentials: UsernamePasswordCredentials | None = None


class RemoteRepositoryConfig(Choice):
    one_of = (
        "aptRepository",
        "commonRepository",
        "dockerRepository",
        "mavenRepository",
        "npmRepository",
        "pythonRepository",
        "yumRepository",
    )

    apt_repository: Annotated[SystemUpstream | None, Immutable()] = None
    common_repository: Annotated[CommonRepository | None, Immutable()] = None
    description: Annotated[str | None, Immutable()] = None
    disable_upstream_validation: Annotated[bool | None, Unobserved()] = None
    """Keeps Google from trying the upstream and its credentials first."""
    docker_repository: Annotated[Upstream | None, Immutable()] = None
    maven_repository: Annotated[Upstream | None, Immutable()] = None
    npm_repository: Annotated[Upstream | None, Immutable()] = None
    python_repository: Annotated[Upstream | None, Immutable()] = None
    upstream_credentials: UpstreamCredentials | None = None
    yum_repository: Annotated[SystemUpstream | None, Immutable()] = None


class UpstreamPolicy(Fields):
    id: Text = None
    priority: Annotated[int | None, Default(0)] = None
    """The greatest is asked first."""
    repository: Annotated[str | None, Required(), _REPOSITORY] = None


class VirtualRepositoryConfig(Fields):
    upstream_policies: Annotated[list[UpstreamPolicy] | None, Default(None), Unordered()] = None


class VulnerabilityScanningConfig(Fields):
    enablement_config: Annotated[Literal["INHERITED", "DISABLED"] | None, Default("INHERITED")] = None


class RepositoryFields(Choice):
    one_of = ("remoteRepositoryConfig", "virtualRepositoryConfig")

    cleanup_policies: Annotated[list[CleanupPolicy] | None, Default(None), Unordered()] = None
    cleanup_policy_dry_run: Annotated[bool | None, Default(False), Sticky()] = None
    """Keeps the cleanup policies from deleting anything."""
    description: Text = None
    docker_config: DockerConfig | None = None
    format: Annotated[str | None, Required(), Immutable(), IgnoreCase()] = None
    """Such as DOCKER, MAVEN, NPM, PYTHON, GO, APT, YUM or GENERIC."""
    kms_key_name: Annotated[str | None, Immutable()] = None
    labels: Annotated[dict[str, str] | None, Tags()] = None
    location: Annotated[str | None, Required(always=True), Immutable(), Api(None)] = None
    """A region or a multi-region, such as europe-west1 or europe."""
    maven_config: Annotated[MavenConfig | None, Immutable()] = None
    mode: Annotated[
        Literal["STANDARD_REPOSITORY", "VIRTUAL_REPOSITORY", "REMOTE_REPOSITORY"] | None,
        Immutable(),
        Default("STANDARD_REPOSITORY"),
    ] = None
    project: Project = None
    """Defaults to the ProviderConfig's."""
    remote_repository_config: RemoteRepositoryConfig | None = None
    virtual_repository_config: VirtualRepositoryConfig | None = None
    vulnerability_scanning_config: VulnerabilityScanningConfig | None = None
