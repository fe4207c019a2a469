"""ARNs that a manifest gives in place of a name."""

import re
from typing import Any

from trueup.sdk import Comparison, Rejected
from trueup_aws.cloud import Cloud


def resource_in(name: str) -> str:
    """What follows the account in an ARN. Anything else, a placeholder included, stays whole."""
    return name.split(":", 5)[-1] if name.startswith("arn:") else name


def require_local(cloud: Cloud, region: str, name: str | None) -> None:
    """An ARN from elsewhere must not lead to something of the same name here."""
    arn = re.match(r"arn:[^:]*:[^:]*:([^:]*):([^:]*):", name or "")
    if arn and arn[2] != cloud.account:
        raise Rejected(f"{name} is in the account {arn[2]}, and the credentials are for {cloud.account}")
    if arn and arn[1] != region:
        raise Rejected(f"{name} is in {arn[1]}, and the manifest's region is {region}")


def key_in(name: str) -> str:
    """A KMS key's id, or an alias with its `alias/`."""
    return resource_in(name).removeprefix("key/")


class SameKey(Comparison):
    summary = "an id or an ARN"

    def matches(self, wanted: Any, actual: Any) -> bool:
        return key_in(wanted) == key_in(actual)
