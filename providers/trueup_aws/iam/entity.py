"""What IAM's roles, users and policies share."""

import json
import re
from typing import Annotated, Any

from trueup.sdk import Immutable, Rejected, Resource, Unique
from trueup_aws.cloud import Cloud, Reply
from trueup_aws.kind import WORTH_LISTING, AwsKind, F, NameRule, Problems

ABSENT = ("NoSuchEntity",)
ENTITY_NAME = NameRule(r"[\w+=,.@-]{1,64}", "up to 64 letters, digits and any of _+=,.@-")
LONG_NAME = NameRule(r"[\w+=,.@-]{1,128}", "up to 128 letters, digits and any of _+=,.@-")

EntityPath = Annotated[str | None, Immutable()]


class Entity(AwsKind[F]):
    service = "iam"
    unique = Unique.IN_ACCOUNT

    def check(self, resource: Resource[F]) -> Problems:
        yield from super().check(resource)
        path = resource.values.get("path")
        if path and not re.fullmatch(r"/([!-~]+/)?", path):
            yield "path", "must begin and end with /, and have only ASCII and no spaces"

    def require_spelling(self, resource: Resource[F], actual: str) -> None:
        """IAM ignores case in names and the engine does not, so two identities could lead to one entity."""
        if actual != self.identify(resource):
            raise Rejected(
                f"IAM has a {self.name} named {actual!r}, and takes {self.identify(resource)!r} for the "
                "same name. Spell it as IAM does, or choose another"
            )


def details(cloud: Cloud, sort: str, wanted: int) -> list[Reply]:
    """Every `Role` or `User` with its policies; none if so few are wanted that reading each costs less."""
    if wanted < WORTH_LISTING:
        return []
    return cloud.client("iam").collect(
        "get_account_authorization_details", f"{sort}DetailList", Filter=[sort], MaxItems=1000
    )


def document_text(document: Any) -> str:
    """botocore parses the policies that IAM returns."""
    return document if isinstance(document, str) else json.dumps(document)
