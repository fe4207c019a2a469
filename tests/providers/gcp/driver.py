"""Calls a kind as the engine would, without the engine."""

from dataclasses import replace

from trueup.sdk import (
    Comparison,
    Default,
    FieldChange,
    Patch,
    Resource,
    Secret,
    Unobserved,
    Unordered,
    get_path,
)
from trueup_gcp import artifact, provider, pubsub, redis, sql, storage

KINDS = {kind.name: kind for service in (artifact, pubsub, redis, sql, storage) for kind in service.KINDS}


def resource(kind, name, values=None, **secrets):
    return Resource(schema=KINDS[kind].schema, manifest_name=name, values=values or {}, secrets=secrets)


class Driver:
    """One resource. Writes end their operation before they return."""

    def __init__(self, gcp, kind, name, values=None, **secrets):
        self.gcp = gcp
        self.cloud = provider.connect(None, {})
        self.kind = KINDS[kind]
        self.resource = resource(kind, name, values, **secrets)

    @classmethod
    def of_case(cls, gcp, case):
        values = dict(case.fields)
        if reference := values.pop("instanceRef", None):
            values["instance"] = reference["name"]
            if not gcp.instance(reference["name"]):
                gcp.add_instance(reference["name"], "MYSQL_8_0")
        if reference := values.pop("bucketRef", None):
            values["bucket"] = reference["name"]
            gcp.add_bucket(
                reference["name"], iamConfiguration={"uniformBucketLevelAccess": {"enabled": True}}
            )
        if reference := values.pop("topicRef", None):
            policy = values["deadLetterPolicy"] = dict(values["deadLetterPolicy"])
            values["topic"], policy["deadLetterTopic"] = (
                reference["name"],
                policy.pop("deadLetterTopicRef")["name"],
            )
            gcp.add_topic(values["topic"])
            gcp.add_topic(policy["deadLetterTopic"])
        secrets = {
            name: case.secrets["{namespace}/{name}/{key}".format(**value)]
            for name, value in values.items()
            if name.endswith("SecretRef")
        }
        return cls(gcp, case.kind, case.name, values, **secrets)

    def read(self):
        return self.kind.read(self.cloud, self.resource)

    def observe(self):
        return self.kind.observe(self.cloud, [self.resource])

    def create(self):
        self.finish(self.kind.create(self.cloud, self.resource))
        return self

    def update(self, changes, found=None, **secrets):
        """`changes` are new values by dotted path."""
        found = found or self.read()
        paths = {tuple(path.split(".")): new for path, new in changes.items()}
        listed = tuple(
            FieldChange(path=p, old=get_path(found.values, p), new=new) for p, new in paths.items()
        )
        wanted = replace(self.resource, secrets={**self.resource.secrets, **secrets})
        patch = Patch(schema=self.kind.schema, found=found, changes=listed)
        result = self.kind.update(self.cloud, wanted, patch)
        self.finish(result)
        return result

    def delete(self, found=None):
        self.finish(self.kind.delete(self.cloud, self.resource, found or self.read()))

    def finish(self, result):
        if result and result.operation:
            self.gcp.finish_operations()
            assert self.kind.poll(self.cloud, self.resource, result.operation)

    def drift(self):
        """The wanted value of each field that the cloud does not satisfy, by dotted path."""
        return dict(_differences(self.kind.schema, self.resource.values, self.read().values))


def _differences(schema, wanted, actual):
    for path, field in schema.walk():
        ours, theirs = get_path(wanted, path), get_path(actual, path)
        unseen = (
            any(step.endswith("SecretRef") for step in path) or field.has(Secret) or field.has(Unobserved)
        )
        if ours is None or unseen or (field.block and field.block.fields and isinstance(ours, dict)):
            continue
        if theirs is None and field.has(Default):
            theirs = field.marker(Default).value
        if not _satisfies(field, ours, theirs):
            yield ".".join(path), ours


def _satisfies(field, ours, theirs):
    if theirs is None:
        return False
    if isinstance(ours, dict):
        return ours.items() <= theirs.items()
    if field.block:
        if field.has(Unordered):
            ours, theirs = (sorted(items, key=lambda item: item.get("id", "")) for items in (ours, theirs))
        pairs = zip(ours, theirs, strict=False)
        return len(ours) == len(theirs) and not any(list(_differences(field.block, *pair)) for pair in pairs)
    comparison = field.marker(Comparison)
    return comparison.matches(ours, theirs) if comparison else ours == theirs
