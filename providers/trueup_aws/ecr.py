"""ECR repositories and their two policies."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from trueup.sdk import (
    Api,
    Default,
    Fields,
    Found,
    Immutable,
    JsonDocument,
    JsonPolicy,
    Listed,
    Patch,
    Permissions,
    Reference,
    Required,
    Resource,
    Sticky,
    Unobserved,
    Unordered,
    Values,
    get_path,
)
from trueup_aws.arns import SameKey, key_in
from trueup_aws.cloud import Cloud
from trueup_aws.document import DocumentKind
from trueup_aws.kind import (
    TWO_VERSIONS,
    AwsKind,
    F,
    NameRule,
    Problems,
    Region,
    TagMap,
    given,
    tag_list,
    tag_map,
)

ABSENT = ("RepositoryNotFoundException",)


class KeyOrAlias(SameKey):
    """ECR reports the key that an alias stood for at creation, and it can never change."""

    summary = "an id, an ARN or an alias"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return key_in(wanted).startswith("alias/") or super().matches(wanted, actual)


class Encryption(Fields):
    encryption_type: Annotated[Literal["AES256", "KMS", "KMS_DSSE"] | None, Default("AES256")] = None
    kms_key: Annotated[str | None, KeyOrAlias(), Reference("kms.aws/Key", "arn")] = None
    """Left out, the KMS types use the account's `aws/ecr` key."""


class Scanning(Fields):
    scan_on_push: Annotated[bool | None, Default(False)] = None


class Exclusion(Fields):
    filter: Annotated[str | None, Required()] = None
    """A tag, in which `*` stands for anything."""
    filter_type: Annotated[Literal["WILDCARD"] | None, Required()] = None


class RepositoryFields(Fields):
    region: Region = None
    tags: TagMap = None
    encryption_configuration: Annotated[list[Encryption] | None, Immutable(), Api(None)] = None
    """ECR takes one."""
    force_delete: Annotated[bool | None, Unobserved()] = None
    """Let deleting the repository delete every image in it."""
    image_scanning_configuration: Scanning | None = None
    image_tag_mutability: Annotated[
        Literal["MUTABLE", "IMMUTABLE", "MUTABLE_WITH_EXCLUSION", "IMMUTABLE_WITH_EXCLUSION"] | None,
        Default("MUTABLE"),
    ] = None
    """Whether a push may move a tag that exists."""
    image_tag_mutability_exclusion_filter: Annotated[
        list[Exclusion] | None, Unordered(), Default(None), Api("imageTagMutabilityExclusionFilters")
    ] = None
    """The tags for which the opposite holds."""


class Repository(AwsKind[RepositoryFields]):
    """An ECR repository. Without forceDelete, it is not deleted while it holds images."""

    service = "ecr"
    model = RepositoryFields
    versions = TWO_VERSIONS
    name_rule = NameRule(
        r"(?=.{2,256}$)[a-z0-9]+((\.|__?|-+|/)[a-z0-9]+)*",
        "2 to 256 lower-case letters and digits, with any of ._-/ between them",
    )
    status_fields = ("arn", "id", "registryId", "repositoryUrl")
    usual: ClassVar[Values] = {"encryptionConfiguration": [{"encryptionType": "AES256"}]}
    permissions = (
        Permissions(
            "ecr:",
            read="DescribeRepositories ListTagsForResource",
            create="CreateRepository",
            update="PutImageScanningConfiguration PutImageTagMutability TagResource UntagResource",
            delete="DeleteRepository",
        ),
        Permissions(
            "kms:",
            when="encryptionConfiguration.kmsKey",
            create="CreateGrant DescribeKey RetireGrant",
            delete="RetireGrant",
        ),
    )

    @staticmethod
    def spell(field: str) -> str:
        return field

    def check(self, resource: Resource[RepositoryFields]) -> Problems:
        yield from super().check(resource)
        if len(resource.values.get("encryptionConfiguration", ())) > 1:
            yield "encryptionConfiguration", "may have only one item"
        excludes = resource.values.get("imageTagMutability", "").endswith("_WITH_EXCLUSION")
        if resource.values.get("imageTagMutabilityExclusionFilter") and not excludes:
            yield (
                "imageTagMutabilityExclusionFilter",
                "needs an imageTagMutability that ends in _WITH_EXCLUSION",
            )

    def destroys_data(self, resource: Resource[RepositoryFields]) -> bool:
        return bool(resource.values.get("forceDelete"))

    def orphan_effect(self, resource: Resource[RepositoryFields]) -> str:
        return "is still billed for its images"

    def read(self, cloud: Cloud, resource: Resource[RepositoryFields]) -> Found | None:
        ecr, name = self.client(cloud, resource), self.identify(resource)
        reply = ecr.find("describe_repositories", ABSENT, repositoryNames=[name])
        if reply is None:
            return None
        repository = reply["repositories"][0]
        arn = repository["repositoryArn"]
        encryption = repository.get("encryptionConfiguration") or {"encryptionType": "AES256"}
        return Found(
            external_name=name,
            values={
                **self.api.from_api(repository),
                "encryptionConfiguration": [given(encryption)],
                "region": self.region(resource),
                "tags": tag_map(ecr.call("list_tags_for_resource", resourceArn=arn).get("tags")),
            },
            status={
                "arn": arn,
                "id": name,
                "registryId": repository["registryId"],
                "repositoryUrl": repository["repositoryUri"],
            },
            uid=str(repository["createdAt"].timestamp()),
        )

    def discover(self, cloud: Cloud, like: Resource[RepositoryFields]) -> Iterable[Listed]:
        repositories = self.client(cloud, like).collect("describe_repositories", "repositories")
        return [Listed(it["repositoryName"]) for it in repositories]

    def create(self, cloud: Cloud, resource: Resource[RepositoryFields]) -> None:
        settings = {**self.api.to_api(resource.values), "tags": tag_list(resource.tags)}
        if encryption := get_path(resource.values, ("encryptionConfiguration", 0)):
            settings["encryptionConfiguration"] = {"encryptionType": "AES256", **given(encryption)}
        name = self.identify(resource)
        self.client(cloud, resource).call("create_repository", repositoryName=name, **given(settings))

    def update(self, cloud: Cloud, resource: Resource[RepositoryFields], patch: Patch) -> None:
        ecr, name, arn = self.client(cloud, resource), self.identify(resource), patch.found.status["arn"]
        wanted = self.api.to_api(patch.merged)
        if patch.tags_to_remove:
            ecr.call("untag_resource", resourceArn=arn, tagKeys=patch.tags_to_remove)
        if patch.tags_to_set:
            ecr.call("tag_resource", resourceArn=arn, tags=tag_list(patch.tags_to_set))
        if patch.touches("imageScanningConfiguration"):
            scanning = wanted["imageScanningConfiguration"]
            ecr.call(
                "put_image_scanning_configuration", repositoryName=name, imageScanningConfiguration=scanning
            )
        if patch.touches("imageTagMutability", "imageTagMutabilityExclusionFilter"):
            mutability = {"imageTagMutability": wanted["imageTagMutability"]}
            if wanted["imageTagMutability"].endswith("_WITH_EXCLUSION"):
                mutability["imageTagMutabilityExclusionFilters"] = wanted.get(
                    "imageTagMutabilityExclusionFilters"
                )
            ecr.call("put_image_tag_mutability", repositoryName=name, **given(mutability))

    def delete(self, cloud: Cloud, resource: Resource[RepositoryFields], found: Found) -> None:
        self.client(cloud, resource).find(
            "delete_repository",
            ABSENT,
            repositoryName=found.external_name,
            force=self.destroys_data(resource),
        )


class PartFields(Fields):
    region: Region = None
    repository: Annotated[
        str | None, Required(always=True), Immutable(), Reference("ecr.aws/Repository", parent=True)
    ] = None


class RepositoryDocument(DocumentKind[F]):
    service = "ecr"
    parent_field = "repository"
    status_fields = ("id", "registryId")

    operations: ClassVar[tuple[str, str, str]]
    """To get, put and remove it."""
    text_member: ClassVar[str]
    absent: ClassVar[tuple[str, ...]]

    def get(self, cloud: Cloud, resource: Resource[F]) -> tuple[str | None, Values]:
        name = self.parent(resource)
        reply = self.client(cloud, resource).find(self.operations[0], self.absent, repositoryName=name) or {}
        return reply.get(self.text_member), {"id": name, "registryId": cloud.account}

    def put(self, cloud: Cloud, resource: Resource[F], document: str) -> None:
        self.client(cloud, resource).call(
            self.operations[1], repositoryName=self.parent(resource), **{self.text_member: document}
        )

    def remove(self, cloud: Cloud, resource: Resource[F]) -> None:
        self.client(cloud, resource).find(
            self.operations[2], self.absent, repositoryName=self.parent(resource)
        )


class RepositoryPolicyFields(PartFields):
    policy: Annotated[str | None, Required(), JsonPolicy(), Sticky()] = None


class RepositoryPolicy(RepositoryDocument[RepositoryPolicyFields]):
    """Who may push to a repository and pull from it."""

    model = RepositoryPolicyFields
    operations = ("get_repository_policy", "set_repository_policy", "delete_repository_policy")
    text_member = "policyText"
    absent = (*ABSENT, "RepositoryPolicyNotFoundException")
    permissions = (
        Permissions(
            "ecr:", read="GetRepositoryPolicy", update="SetRepositoryPolicy", delete="DeleteRepositoryPolicy"
        ),
    )

    def orphan_effect(self, resource: Resource[RepositoryPolicyFields]) -> str:
        return f"still decides who may use the repository {self.parent(resource)}"


class LifecycleRules(JsonDocument):
    """Rules go by their priority, and the order of their lists means nothing."""

    def canonical(self, document: Any) -> Any:
        if isinstance(document, dict):
            return {name: self.canonical(value) for name, value in sorted(given(document).items())}
        if isinstance(document, list):
            return sorted(map(self.canonical, document), key=repr)
        return document


class LifecyclePolicyFields(PartFields):
    policy: Annotated[str | None, Required(), LifecycleRules(), Sticky()] = None


class LifecyclePolicy(RepositoryDocument[LifecyclePolicyFields]):
    """Which of a repository's images ECR deletes by itself."""

    model = LifecyclePolicyFields
    operations = ("get_lifecycle_policy", "put_lifecycle_policy", "delete_lifecycle_policy")
    text_member = "lifecyclePolicyText"
    absent = (*ABSENT, "LifecyclePolicyNotFoundException")
    permissions = (
        Permissions(
            "ecr:", read="GetLifecyclePolicy", update="PutLifecyclePolicy", delete="DeleteLifecyclePolicy"
        ),
    )

    def orphan_effect(self, resource: Resource[LifecyclePolicyFields]) -> str:
        return f"still expires images in the repository {self.parent(resource)}"


KINDS = [LifecyclePolicy(), Repository(), RepositoryPolicy()]
