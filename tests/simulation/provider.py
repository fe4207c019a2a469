"""The provider for the simulated cloud. Each kind stands for one of the cases that the engine must handle."""

from dataclasses import replace
from typing import Annotated, ClassVar

from tests.simulation.cloud import Call
from trueup.sdk import (
    Default,
    Fields,
    Found,
    Immutable,
    Kind,
    Provider,
    Reference,
    Required,
    Result,
    Secret,
    SecretKeyRef,
    Tags,
    Unobserved,
)

PASSWORD = "passwordSecretRef"
NOT_SENT = ("tags", "forceDestroy", "autoGeneratePassword", PASSWORD)


class Common(Fields):
    size: Annotated[int | None, Default(1)] = None
    zone: Annotated[str | None, Immutable()] = None
    tags: Annotated[dict[str, str] | None, Tags()] = None


class BucketFields(Common):
    force_destroy: Annotated[bool | None, Unobserved()] = None


class BucketPolicyFields(Fields):
    bucket: Annotated[
        str | None, Required(always=True), Immutable(), Reference("core.sim/Bucket", parent=True)
    ] = None
    size: Annotated[int | None, Default(1)] = None


class DatabaseFields(Common):
    auto_generate_password: Annotated[bool | None, Unobserved()] = None
    password_secret_ref: Annotated[
        SecretKeyRef | None, Secret(generate_if="autoGeneratePassword", publish=("password",))
    ] = None


class NetworkFields(Common):
    region: Annotated[str | None, Required(always=True), Immutable()] = None
    cidr: Annotated[str | None, Immutable()] = None


class SubnetFields(Common):
    network_id: Annotated[str | None, Required(), Immutable(), Reference("core.sim/Network")] = None
    cidr: Annotated[str | None, Immutable()] = None


class Simulated(Kind):
    def read(self, cloud, resource):
        region = resource.values.get("region")
        thing = cloud.read(self.name, self.identify(resource), region, resource.manifest_name)
        return thing and self.found(thing)

    def search(self, cloud, like, tags):
        things = cloud.search(self.name, tags, like.values.get("region"), like.manifest_name)
        return [self.found(thing) for thing in things]

    def create(self, cloud, resource):
        name = None if self.named_by_cloud else self.identify(resource)
        return self.write(cloud, "create", name, resource, resource.values)

    def update(self, cloud, resource, patch):
        password = resource.secrets.get(PASSWORD) if patch.touches(PASSWORD) else None
        return self.write(cloud, "update", patch.found.external_name, resource, patch.values, password)

    def delete(self, cloud, resource, found):
        emptying = {"force": True} if resource.values.get("forceDestroy") else {}
        return self.write(cloud, "delete", found.external_name, resource, emptying)

    def found(self, thing, **more):
        tags = {"tags": dict(thing.tags)} if self.schema.tags_path else {}
        return Found(external_name=thing.name, values=thing.values | tags, **more)

    def write(self, cloud, action, name, resource, values, password=None):
        call = Call(
            action=action,
            kind=self.name,
            name=name,
            manifest_name=resource.manifest_name,
            values={field: value for field, value in values.items() if field not in NOT_SENT},
            tags=dict(values.get("tags") or {}),
            password=password,
        )
        operation = cloud.write(call)
        return Result(external_name=call.name, operation=operation)


class Bucket(Simulated):
    """Named by the user, and listed. Its create takes no tags, so for a moment only the intent marks it."""

    model = BucketFields

    def destroys_data(self, resource):
        return bool(resource.values.get("forceDestroy"))

    def observe(self, cloud, resources):
        return {thing.name: self.found(thing) for thing in cloud.list(self.name)}

    def create(self, cloud, resource):
        return self.write(cloud, "create", self.identify(resource), resource, {**resource.values, "tags": {}})


class BucketPolicy(Simulated):
    """A setting of a bucket. It has no tags, and goes when the bucket goes."""

    model = BucketPolicyFields

    def identify(self, resource):
        return resource.values.get("bucket")

    def create(self, cloud, resource):
        made = super().create(cloud, resource)
        return replace(made, found=Found(external_name=made.external_name, values=dict(resource.values)))


class Database(Simulated):
    """Holds data, has a password, and is written through operations."""

    model = DatabaseFields
    holds_data = True
    connection_keys = ("endpoint", "password")

    def found(self, thing):
        return super().found(
            thing,
            uid=thing.uid,
            connection={"endpoint": f"{thing.name}.{thing.uid}"},
            ready=thing.state in ("ready", "updating"),
            busy=thing.state != "ready",
            state=thing.state,
        )

    def create(self, cloud, resource):
        password = resource.secrets.get(PASSWORD)
        return self.write(cloud, "create", self.identify(resource), resource, resource.values, password)

    def poll(self, cloud, resource, operation):
        return cloud.poll(self.name, operation)


class Network(Simulated):
    """The cloud picks its id and takes no idempotency token, so a second create makes a second one."""

    model = NetworkFields
    named_by_cloud = True

    def region(self, resource):
        return resource.values.get("region", "")


class Subnet(Simulated):
    """Refers to a network, which cannot be deleted while it exists."""

    model = SubnetFields
    named_by_cloud = True


KINDS = [Bucket(), BucketPolicy(), Database(), Network(), Subnet()]


class Config(Fields):
    pass


class SimulatedProvider(Provider):
    name = "sim"
    domain = "sim.example.io"
    namespaced_domain = "sim.m.example.io"
    services: ClassVar = {"core": __name__}
    config_model = Config

    def __init__(self, cloud):
        self._cloud = cloud

    def connect(self, config, secrets):
        return self._cloud
