"""The subnet groups of RDS and of ElastiCache, whose APIs differ in one word."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar

from trueup.sdk import (
    Fields,
    Found,
    Listed,
    Patch,
    Reference,
    Required,
    Resource,
    Unordered,
    Values,
)
from trueup_aws.arn_tags import read_tags, write_tags
from trueup_aws.cloud import Cloud
from trueup_aws.kind import AwsKind, Region, TagMap, given, made_by_aws, tag_list


class SubnetGroupFields(Fields):
    region: Region = None
    tags: TagMap = None
    description: str | None = None
    subnet_ids: Annotated[
        list[str] | None, Required(), Unordered(), Reference("ec2.aws/Subnet", stem="subnetId")
    ] = None


class SubnetGroupKind(AwsKind[SubnetGroupFields]):
    model = SubnetGroupFields
    word: ClassVar[str]
    """What the API's names begin with."""

    def identify(self, resource: Resource[SubnetGroupFields]) -> str:
        return (resource.external_name or resource.manifest_name).lower()

    def read(self, cloud: Cloud, resource: Resource[SubnetGroupFields]) -> Found | None:
        client, name, noun = self.client(cloud, resource), self.identify(resource), f"{self.word}SubnetGroup"
        reply = client.find(f"{self._operation('describe')}s", self._absent, **{f"{noun}Name": name})
        if not (reply and reply[f"{noun}s"]):
            return None
        group = reply[f"{noun}s"][0]
        arn = group.get("ARN") or group[f"{noun}Arn"]
        values = {
            "description": group.get(f"{noun}Description"),
            "region": self.region(resource),
            "subnetIds": sorted(it["SubnetIdentifier"] for it in group.get("Subnets", ())),
        }
        status = {name: group.get(self.spell(name)) for name in self.status_fields}
        return Found(
            external_name=name,
            values={**given(values), "tags": read_tags(client, arn)},
            status=given({**status, "arn": arn, "id": name}),
        )

    def discover(self, cloud: Cloud, like: Resource[SubnetGroupFields]) -> Iterable[Listed]:
        noun = f"{self.word}SubnetGroup"
        for group in self.client(cloud, like).collect(f"{self._operation('describe')}s", f"{noun}s"):
            name = group[f"{noun}Name"]
            yield Listed(name, left_out=made_by_aws(name == "default"))

    def create(self, cloud: Cloud, resource: Resource[SubnetGroupFields]) -> None:
        parameters = {**self._parameters(resource, resource.values), "Tags": tag_list(resource.tags)}
        self.client(cloud, resource).call(self._operation("create"), **given(parameters))

    def update(self, cloud: Cloud, resource: Resource[SubnetGroupFields], patch: Patch) -> None:
        client = self.client(cloud, resource)
        write_tags(client, patch)
        if patch.touches("description", "subnetIds"):
            client.call(self._operation("modify"), **self._parameters(resource, patch.merged))

    def delete(self, cloud: Cloud, resource: Resource[SubnetGroupFields], found: Found) -> None:
        name = {f"{self.word}SubnetGroupName": found.external_name}
        self.client(cloud, resource).find(self._operation("delete"), self._absent, **name)

    @property
    def _absent(self) -> tuple[str]:
        return (f"{self.word}SubnetGroupNotFoundFault",)

    def _operation(self, verb: str) -> str:
        return f"{verb}_{self.word.lower()}_subnet_group"

    def _parameters(self, resource: Resource[SubnetGroupFields], values: Values) -> dict[str, Any]:
        return {
            f"{self.word}SubnetGroupName": self.identify(resource),
            f"{self.word}SubnetGroupDescription": values.get("description") or "Managed by Trueup",
            "SubnetIds": values["subnetIds"],
        }
