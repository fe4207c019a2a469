"""Access keys.

A key takes no tags and no idempotency token, and its secret is in one reply only. So a tag on the user
says, before the call, when we asked for a key and which keys were there already. That finds the key again
after a crash or a lost state, and never takes someone else's for it. The tag's key comes from the manifest's
name, so a rename moves the tag.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from hashlib import sha256
from typing import Annotated, Literal

from trueup.sdk import (
    CloudError,
    FieldChange,
    Fields,
    Found,
    Listed,
    Patch,
    Permissions,
    Refusal,
    Resource,
    Result,
    Sticky,
    Unique,
)
from trueup_aws.cloud import Cloud, Reply
from trueup_aws.iam.entity import ABSENT
from trueup_aws.iam.user import UserName
from trueup_aws.kind import AwsKind, tag_list, tag_map

WINDOW = 150
"""The seconds within which a key is made, if it is, once the tag's time is read. Two calls' timeouts."""
SKEW = 5

_MOVE = "tagOnUser"


class AccessKeyFields(Fields):
    unsupported = ("pgpKey",)

    user: UserName = None
    """The user's name. It gets a tag `trueup-key-...` for this key, and has room for two keys."""
    status: Annotated[Literal["Active", "Inactive"] | None, Sticky()] = None


class AccessKey(AwsKind[AccessKeyFields]):
    """A user's access key. IAM tells its secret once, so give writeConnectionSecretToRef from the start."""

    service = "iam"
    model = AccessKeyFields
    unique = Unique.IN_ACCOUNT
    holds_data = True
    named_by_cloud = True
    status_fields = ("createDate", "id")
    connection_keys = ("attribute.secret", "password", "username")
    told_once = ("password",)
    permissions = (
        Permissions(
            "iam:",
            read="GetUser ListAccessKeys",
            create="CreateAccessKey",
            update="TagUser UntagUser UpdateAccessKey",
            delete="DeleteAccessKey UntagUser",
        ),
    )

    def identify(self, resource: Resource[AccessKeyFields]) -> str | None:  # type: ignore[override]
        return resource.external_name

    def orphan_effect(self, resource: Resource[AccessKeyFields]) -> str:
        return f"still signs in as the user {resource.values.get('user')}"

    def read(self, cloud: Cloud, resource: Resource[AccessKeyFields]) -> Found | None:
        keys = self._keys(cloud, resource)
        key = next((it for it in keys if it["AccessKeyId"] == resource.external_name), None)
        if key is None:
            return None
        former, tag = _former_tag(resource), _tag(resource)
        if former == tag or not (note := self._note(cloud, resource, key["UserName"], former)):
            return _found(key, tag)
        move = FieldChange(path=(_MOVE,), old=former, new=tag)
        return replace(_found(key, former), changes=(move,), raw=note)

    def search(
        self, cloud: Cloud, like: Resource[AccessKeyFields], tags: Mapping[str, str]
    ) -> Sequence[Found]:
        asked_at, *earlier = self._note(cloud, like, like.fields.user, _tag(like)).split(" ")
        if not asked_at.isdecimal():
            return []
        return [
            _found(key, _tag(like))
            for key in self._keys(cloud, like)
            if key["AccessKeyId"] not in earlier
            and -SKEW <= key["CreateDate"].timestamp() - int(asked_at) <= WINDOW
        ]

    def discover(self, cloud: Cloud, like: Resource[AccessKeyFields]) -> Iterable[Listed]:
        return [Listed(key["AccessKeyId"]) for key in self._keys(cloud, like)]

    def create(self, cloud: Cloud, resource: Resource[AccessKeyFields]) -> Result:
        iam, user = self.client(cloud, resource), resource.fields.user
        listed = iam.call("list_access_keys", UserName=user)
        # By IAM's clock, which also dates the key.
        now = parsedate_to_datetime(listed["ResponseMetadata"]["HTTPHeaders"]["date"]).timestamp()
        note = " ".join([str(int(now)), *(key["AccessKeyId"] for key in listed["AccessKeyMetadata"])])
        iam.call("tag_user", UserName=user, Tags=tag_list({_tag(resource): note}))
        try:
            key = iam.call("create_access_key", UserName=user)["AccessKey"]
        except Refusal:
            with suppress(CloudError):
                iam.call("untag_user", UserName=user, TagKeys=[_tag(resource)])
            raise
        secret = key["SecretAccessKey"]
        connection = {"attribute.secret": secret, "password": secret, "username": key["AccessKeyId"]}
        return Result(external_name=key["AccessKeyId"], connection=connection)

    def update(self, cloud: Cloud, resource: Resource[AccessKeyFields], patch: Patch) -> None:
        iam, found = self.client(cloud, resource), patch.found
        if patch.touches(_MOVE):
            iam.call("tag_user", UserName=found.values["user"], Tags=tag_list({_tag(resource): found.raw}))
            iam.call("untag_user", UserName=found.values["user"], TagKeys=[_former_tag(resource)])
        else:
            iam.call("update_access_key", AccessKeyId=found.external_name, **self.api.to_api(patch.merged))

    def delete(self, cloud: Cloud, resource: Resource[AccessKeyFields], found: Found) -> None:
        iam, user = self.client(cloud, resource), found.values["user"]
        iam.find("delete_access_key", ABSENT, UserName=user, AccessKeyId=found.external_name)
        iam.find("untag_user", ABSENT, UserName=user, TagKeys=[_former_tag(resource)])

    def _note(self, cloud: Cloud, resource: Resource[AccessKeyFields], user: str | None, tag: str) -> str:
        reply = self.client(cloud, resource).find("get_user", ABSENT, UserName=user)
        return tag_map(reply["User"].get("Tags")).get(tag, "") if reply else ""

    def _keys(self, cloud: Cloud, resource: Resource[AccessKeyFields]) -> list[Reply]:
        # Where it was last seen, so that another user in Git is a change and not a key that has vanished.
        iam, user = self.client(cloud, resource), (resource.private or resource.values)["user"]
        page = iam.find("list_access_keys", ABSENT, UserName=user) or {}
        if page.get("IsTruncated"):
            return iam.collect("list_access_keys", "AccessKeyMetadata", UserName=user)
        return list(page.get("AccessKeyMetadata", ()))


def _tag(resource: Resource[AccessKeyFields]) -> str:
    return f"trueup-key-{sha256(resource.manifest_name.encode()).hexdigest()[:12]}"


def _former_tag(resource: Resource[AccessKeyFields]) -> str:
    """The one that the user has, which differs from `_tag` only just after a rename."""
    return str((resource.private or {}).get("tag") or _tag(resource))


def _found(key: Reply, tag: str) -> Found:
    name = key["AccessKeyId"]
    return Found(
        external_name=name,
        values={"user": key["UserName"], "status": key["Status"]},
        status={"createDate": key["CreateDate"].strftime("%Y-%m-%dT%H:%M:%SZ"), "id": name},
        connection={"username": name},
        private={"version": 1, "user": key["UserName"], "tag": tag},
    )
