"""Kinds that are one JSON document on another resource, such as a queue's policy."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from trueup.sdk import Found, Listed, Patch, Resource, Values
from trueup_aws.cloud import Cloud
from trueup_aws.kind import AwsKind, F, given


class DocumentKind(AwsKind[F]):
    """Its parent has room for one, so it goes by the parent's name."""

    parent_field: ClassVar[str]
    document_field: ClassVar[str] = "policy"
    status_fields: ClassVar[tuple[str, ...]] = ("id",)

    @abstractmethod
    def get(self, cloud: Cloud, resource: Resource[F]) -> tuple[str | None, Values]:
        """The document, if there is one, and the status that goes with it."""

    def discover(self, cloud: Cloud, like: Resource[F]) -> Iterable[Listed]:
        return [Listed()]

    @abstractmethod
    def put(self, cloud: Cloud, resource: Resource[F], document: str) -> None: ...

    @abstractmethod
    def remove(self, cloud: Cloud, resource: Resource[F]) -> None: ...

    def parent(self, resource: Resource[F]) -> str:
        return resource.values.get(self.parent_field) or resource.external_name or resource.manifest_name

    def identify(self, resource: Resource[F]) -> str:
        return self.parent(resource)

    def read(self, cloud: Cloud, resource: Resource[F]) -> Found | None:
        document, status = self.get(cloud, resource)
        return self.found(resource, document, status) if document else None

    def found(self, resource: Resource[F], document: str, status: Values) -> Found:
        values = {
            "region": self.region(resource),
            self.parent_field: self.parent(resource),
            self.document_field: document,
        }
        return Found(external_name=status["id"], values=given(values), status=status)

    def create(self, cloud: Cloud, resource: Resource[F]) -> None:
        self.put(cloud, resource, resource.values.get(self.document_field, "").strip())

    def update(self, cloud: Cloud, resource: Resource[F], patch: Patch) -> None:
        self.put(cloud, resource, patch.merged[self.document_field].strip())

    def delete(self, cloud: Cloud, resource: Resource[F], found: Found) -> None:
        self.remove(cloud, resource)
