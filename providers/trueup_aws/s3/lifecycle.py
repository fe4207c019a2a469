"""When a bucket's objects move to colder storage, and when they are deleted."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import pydantic

from trueup.sdk import (
    Api,
    Comparison,
    Default,
    Fields,
    Required,
    Resource,
    Unordered,
    Values,
    Versions,
    get_path,
)
from trueup_aws.kind import Problems, pruned, tag_list, tag_map
from trueup_aws.s3.bucket import OwnBucket
from trueup_aws.s3.settings import OwnerFields, Setting, needing


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


class Midnight(Comparison):
    summary = "a date"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return _moment(wanted) == _moment(actual)

    def problem(self, wanted: Any) -> str | None:
        try:
            is_midnight = not wanted or _moment(wanted).time() == datetime.min.time()
        except ValueError:
            is_midnight = False
        return None if is_midnight else "must be a midnight in UTC, such as 2030-01-31T00:00:00Z"


Count = Annotated[int | None, Default(0)]
Date = Annotated[str | None, Midnight(), Default(None)]
Text = Annotated[str | None, Default(None)]
StorageClass = Annotated[
    Literal["DEEP_ARCHIVE", "GLACIER", "GLACIER_IR", "INTELLIGENT_TIERING", "ONEZONE_IA", "STANDARD_IA"]
    | None,
    Required(),
]


class Tag(Fields):
    key: Annotated[str | None, Required(), Default(None)] = None
    value: Text = None


class Bounds(Fields):
    prefix: Text = None
    object_size_greater_than: Count = None
    """In bytes."""
    object_size_less_than: Count = None


class Conjunction(Bounds):
    tags: Annotated[dict[str, str] | None, Default(None)] = None


class Filter(Bounds):
    tag: Tag | None = None
    all_of: Conjunction | None = pydantic.Field(None, alias="and")
    """For more than one condition."""


class Abort(Fields):
    days_after_initiation: Count = None


class Expiration(Fields):
    date: Date = None
    days: Count = None
    expired_object_delete_marker: Annotated[bool | None, Default(False)] = None
    """Remove a delete marker that has no versions left under it."""


class Transition(Fields):
    date: Date = None
    days: Count = None
    storage_class: StorageClass = None


class NoncurrentExpiration(Fields):
    noncurrent_days: Count = None
    newer_noncurrent_versions: Count = None
    """How many old versions are spared, however old."""


class NoncurrentTransition(NoncurrentExpiration):
    storage_class: StorageClass = None


class Rule(Fields):
    id: Annotated[str | None, Api("ID")] = None
    status: Annotated[Literal["Enabled", "Disabled"] | None, Required()] = None
    filter: Filter | None = None
    """One condition. Left out, the rule applies to every object."""
    prefix: Text = None
    """An older way to write `filter.prefix`."""
    abort_incomplete_multipart_upload: Abort | None = None
    expiration: Expiration | None = None
    noncurrent_version_expiration: NoncurrentExpiration | None = None
    transition: Annotated[list[Transition] | None, Unordered(), Default(None), Api("Transitions")] = None
    noncurrent_version_transition: Annotated[
        list[NoncurrentTransition] | None, Unordered(), Default(None), Api("NoncurrentVersionTransitions")
    ] = None


class LifecycleFields(OwnerFields):
    rule: Annotated[list[Rule] | None, Required(), Unordered(), Api("Rules")] = None
    transition_default_minimum_object_size: Annotated[
        Literal["all_storage_classes_128K", "varies_by_storage_class"] | None,
        Default("all_storage_classes_128K"),
    ] = None
    """Whether objects under 128 KB stay out of every colder class, or may go to Glacier."""


class BucketLifecycleConfiguration(Setting[LifecycleFields]):
    """All of a bucket's rules for moving and deleting objects as they age."""

    model = LifecycleFields
    versions = Versions(
        cluster=("v1beta1", "v1beta2"),
        list_shaped=("v1beta1", "v1beta2"),
        namespaced_list_shaped=("v1beta1",),
    )
    permissions = needing("LifecycleConfiguration")

    def check(self, resource: Resource[LifecycleFields]) -> Problems:
        yield from super().check(resource)
        rules = resource.values.get("rule", ())
        names = [rule["id"] for rule in rules if rule.get("id")]
        if len(names) != len(set(names)):
            yield "rule", "has two rules with the same id"
        for number, rule in enumerate(rules):
            # To drop one of them would widen what the rule deletes.
            if len(_set_in(rule.get("filter", {}))) + bool(rule.get("prefix")) > 1:
                yield "rule", f"rule[{number}] has several conditions; put them all under filter.and"

    def orphan_effect(self, resource: Resource[LifecycleFields]) -> str:
        return f"still moves and expires objects in the bucket {self.identify(resource)}"

    def get(self, bucket: OwnBucket, resource: Resource[LifecycleFields]) -> Values | None:
        reply = bucket.find("get_bucket_lifecycle_configuration", "NoSuchLifecycleConfiguration")
        if not (reply and reply.get("Rules")):
            return None
        values = self.api.from_api(reply)
        values["rule"] = [_from_api(rule, resource.values.get("rule", [])) for rule in values["rule"]]
        return pruned(values)

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        request = self.api.to_api(values)
        rules = [_to_api(rule) for rule in request.pop("Rules")]
        bucket.call("put_bucket_lifecycle_configuration", LifecycleConfiguration={"Rules": rules}, **request)

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("delete_bucket_lifecycle", "NoSuchBucket")


def _set_in(block: Values) -> dict[str, Any]:
    """Without 0 and false too, which in these blocks mean "not set" and which S3 would refuse."""
    inner = {name: _set_in(it) if name in ("and", "And") else it for name, it in block.items()}
    return {name: value for name, value in inner.items() if value}


def _to_api(rule: dict[str, Any]) -> dict[str, Any]:
    # S3 refuses to mix the two ways of giving a prefix, so every rule gets a filter.
    condition = _set_in(rule.pop("Filter", {})) or {"Prefix": rule.get("Prefix", "")}
    rule.pop("Prefix", None)
    if "Tag" in condition:
        condition["Tag"] = {"Value": "", **condition["Tag"]}
    if tags := get_path(condition, ("And", "Tags")):
        condition["And"]["Tags"] = tag_list(tags)
    for name in ("AbortIncompleteMultipartUpload", "Expiration", "NoncurrentVersionExpiration"):
        rule[name] = _set_in(rule.get(name, {}))
    # Here 0 days is a real age.
    rule["Transitions"] = [
        _set_in(it) if it.get("Date") else {"Days": 0, **_set_in(it)} for it in rule.get("Transitions", ())
    ]
    rule["NoncurrentVersionTransitions"] = [
        {"NoncurrentDays": 0, **_set_in(it)} for it in rule.get("NoncurrentVersionTransitions", ())
    ]
    for action in (rule["Expiration"], *rule["Transitions"]):
        if "Date" in action:
            action["Date"] = _moment(action["Date"])
    return {**pruned(rule), "Filter": condition}


def _from_api(rule: dict[str, Any], wanted: list[Values]) -> dict[str, Any]:
    for action in (rule.get("expiration", {}), *rule.get("transition", ())):
        if "date" in action:
            action["date"] = action["date"].astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    condition = rule.setdefault("filter", {})
    if "tags" in condition.get("and", {}):
        condition["and"]["tags"] = tag_map(condition["and"]["tags"])
    # The prefix is shown where Git has it.
    if prefix := rule.pop("prefix", None) or condition.pop("prefix", None):
        is_older = any(it.get("prefix") == prefix and it.get("id") in (None, rule.get("id")) for it in wanted)
        (rule if is_older else condition)["prefix"] = prefix
    return rule
