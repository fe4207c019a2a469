"""The groups that a database refers to: its subnets, and its engine's settings."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from trueup.sdk import (
    Default,
    FieldChange,
    Fields,
    Found,
    IgnoreCase,
    Immutable,
    Listed,
    Patch,
    Permissions,
    Required,
    Resource,
    Unobserved,
    Unordered,
    Values,
)
from trueup_aws.arn_tags import read_tags, write_tags
from trueup_aws.cloud import Client, Cloud, Reply
from trueup_aws.kind import AwsKind, F, NameRule, Problems, Region, TagMap, given, made_by_aws, tag_list
from trueup_aws.subnet_groups import SubnetGroupKind

ABSENT = ("DBParameterGroupNotFound", "DBClusterParameterGroupNotFound")
MOST_PARAMETERS = 20


class SubnetGroup(SubnetGroupKind):
    """The subnets, in at least two zones, where RDS may put a database."""

    service = "rds"
    word = "DB"
    name_rule = NameRule(r"[\w .-]{1,255}", "up to 255 letters, digits, spaces and ._-")
    status_fields = ("arn", "id", "supportedNetworkTypes", "vpcId")
    permissions = (
        Permissions(
            "rds:",
            read="DescribeDBSubnetGroups ListTagsForResource",
            create="CreateDBSubnetGroup",
            update="ModifyDBSubnetGroup AddTagsToResource RemoveTagsFromResource",
            delete="DeleteDBSubnetGroup",
        ),
        Permissions("iam:", create="CreateServiceLinkedRole"),
    )


class Parameter(Fields):
    name: Annotated[str | None, Required(), IgnoreCase()] = None
    value: str | None = None
    apply_method: Annotated[Literal["immediate", "pending-reboot"] | None, Unobserved()] = None
    """Left out, as soon as the parameter allows."""


class GroupFields(Fields):
    region: Region = None
    tags: TagMap = None
    family: Annotated[str | None, Required(), Immutable(), IgnoreCase()] = None
    """The engine and its major version, such as `postgres16`."""
    description: Annotated[str | None, Immutable()] = None
    parameter: Annotated[list[Parameter] | None, Unordered(), Default(None)] = None
    """Any other that has been set goes back to the engine's default."""


class ParameterGroupFields(GroupFields):
    skip_destroy: Annotated[bool | None, Unobserved()] = None
    """Never delete the group."""


def _needing(noun: str) -> tuple[Permissions, ...]:
    read = f"Describe{noun}Groups Describe{noun}s ListTagsForResource"
    update = f"Modify{noun}Group Reset{noun}Group AddTagsToResource RemoveTagsFromResource"
    return (
        Permissions(
            "rds:", read=read, create=f"Create{noun}Group", update=update, delete=f"Delete{noun}Group"
        ),
    )


class ParameterGroupKind(AwsKind[F]):
    service = "rds"
    noun: ClassVar[str]
    """As in `DBParameterGroupName`."""
    stem: ClassVar[str]
    """As in `describe_db_parameters`."""
    name_rule = NameRule(
        r"(?=.{1,255}$)[a-z](-?[a-z0-9.])*",
        "up to 255 letters, digits, dots and single hyphens, with a letter first and no hyphen last",
    )
    status_fields = ("arn", "id")

    def identify(self, resource: Resource[F]) -> str:
        return (resource.external_name or resource.manifest_name).lower()

    def check(self, resource: Resource[F]) -> Problems:
        yield from super().check(resource)
        parameters = resource.values.get("parameter", ())
        names = [it.get("name", "").lower() for it in parameters]
        for name in sorted({name for name in names if names.count(name) > 1}):
            yield "parameter", f"sets {name} more than once"
        for parameter in parameters:
            if "value" not in parameter:
                yield "parameter", f"gives {parameter.get('name')} no value"

    def protection(self, resource: Resource[F]) -> str | None:
        if resource.values.get("skipDestroy"):
            return "skipDestroy is true; set it to false and let that apply first"
        return None

    def read(self, cloud: Cloud, resource: Resource[F]) -> Found | None:
        rds, name = self.client(cloud, resource), self.identify(resource)
        reply = rds.find(f"describe_{self.stem}_groups", ABSENT, **self._naming(name))
        if not (reply and reply[f"{self.noun}s"]):
            return None
        group, wanted = reply[f"{self.noun}s"][0], _by_name(resource.values)
        known = self._parameters(rds, name, Source="user")
        if wanted.keys() - known.keys():
            # One that is set to its default never counts as the user's. The whole list has many pages.
            known |= {key: it for key, it in self._parameters(rds, name).items() if key in wanted}
        actual = [
            {"name": it["ParameterName"], "value": it.get("ParameterValue", "")}
            for _, it in sorted(known.items())
        ]
        values = {
            "description": group.get("Description"),
            "family": group["DBParameterGroupFamily"],
            "parameter": actual,
            "region": self.region(resource),
        }
        # A database that is made before its static parameters are set needs a reboot to get them.
        filling = FieldChange(path=("parameter",), old=actual, new=resource.values.get("parameter"))
        return Found(
            external_name=name,
            values={**given(values), "tags": read_tags(rds, group[f"{self.noun}Arn"])},
            status={"arn": group[f"{self.noun}Arn"], "id": name},
            unfinished=(filling,) if _differing(wanted, known) else (),
            raw=known,
        )

    def discover(self, cloud: Cloud, like: Resource[F]) -> Iterable[Listed]:
        for group in self.client(cloud, like).collect(f"describe_{self.stem}_groups", f"{self.noun}s"):
            name = group[f"{self.noun}Name"]
            yield Listed(name, left_out=made_by_aws(name.startswith("default.")))

    def create(self, cloud: Cloud, resource: Resource[F]) -> None:
        parameters = {
            **self._naming(self.identify(resource)),
            "DBParameterGroupFamily": resource.values["family"],
            "Description": resource.values.get("description") or "Managed by Trueup",
            "Tags": tag_list(resource.tags),
        }
        self.client(cloud, resource).call(f"create_{self.stem}_group", **given(parameters))

    def update(self, cloud: Cloud, resource: Resource[F], patch: Patch) -> None:
        rds, known = self.client(cloud, resource), patch.found.raw
        write_tags(rds, patch)
        if not patch.touches("parameter"):
            return
        wanted = _by_name(patch.values)
        changed = [
            {
                "ParameterName": known.get(key, {}).get("ParameterName", wanted[key]["name"]),
                "ParameterValue": wanted[key]["value"],
                "ApplyMethod": wanted[key].get("applyMethod") or _soonest(known.get(key, {})),
            }
            for key in _differing(wanted, known)
        ]
        dropped = [
            {"ParameterName": it["ParameterName"], "ApplyMethod": _soonest(it)}
            for key, it in known.items()
            if key not in wanted
        ]
        for verb, parameters in (("modify", changed), ("reset", dropped)):
            for start in range(0, len(parameters), MOST_PARAMETERS):
                rds.call(
                    f"{verb}_{self.stem}_group",
                    Parameters=parameters[start : start + MOST_PARAMETERS],
                    **self._naming(patch.found.external_name),
                )

    def delete(self, cloud: Cloud, resource: Resource[F], found: Found) -> None:
        self.client(cloud, resource).find(
            f"delete_{self.stem}_group", ABSENT, **self._naming(found.external_name)
        )

    def _naming(self, group: str) -> dict[str, str]:
        return {f"{self.noun}Name": group}

    def _parameters(self, rds: Client, group: str, **filters: str) -> dict[str, Reply]:
        listed = rds.collect(f"describe_{self.stem}s", "Parameters", **self._naming(group), **filters)
        return {it["ParameterName"].lower(): it for it in listed}


class ParameterGroup(ParameterGroupKind[ParameterGroupFields]):
    """Settings for a database engine. Static ones take effect at a reboot, which Trueup does not cause."""

    model = ParameterGroupFields
    noun = "DBParameterGroup"
    stem = "db_parameter"
    permissions = _needing("DBParameter")


class ClusterParameterGroup(ParameterGroupKind[GroupFields]):
    """Settings for every instance of a cluster. Static ones wait for a reboot, as in a ParameterGroup."""

    model = GroupFields
    noun = "DBClusterParameterGroup"
    stem = "db_cluster_parameter"
    permissions = _needing("DBClusterParameter")


def _by_name(values: Values) -> dict[str, Any]:
    return {it["name"].lower(): it for it in values.get("parameter") or ()}


def _differing(wanted: Values, known: Values) -> list[str]:
    """RDS checks a character set against its collation in each call, so those go first, and together."""
    keys = [key for key, it in wanted.items() if it["value"] != known.get(key, {}).get("ParameterValue", "")]
    return sorted(keys, key=lambda key: not key.startswith(("character_set", "collation")))


def _soonest(parameter: Reply) -> str:
    return "pending-reboot" if parameter.get("ApplyType") == "static" else "immediate"
