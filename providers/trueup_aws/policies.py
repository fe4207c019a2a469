"""The IAM policies that a ProviderConfig's identities need."""

from collections.abc import Sequence

from trueup.sdk import Grant
from trueup_aws.config import ProviderConfig


def policies(config: ProviderConfig, actions: Sequence[str]) -> list[Grant]:
    """Each identity may assume the next, and the last does the work. sts:GetCallerIdentity needs no leave."""
    holder, grants = _first_holder(config), []
    for role in config.assume_role_chain or ():
        assuming = ["sts:AssumeRole", *(["sts:TagSession"] if role.tags else [])]
        grants.append(_allowing(holder, assuming, str(role.role_arn)))
        holder = f"the role {role.role_arn}"
    return [*grants, _allowing(holder, actions, "*")]


def _first_holder(config: ProviderConfig) -> str:
    credentials = config.credentials
    if credentials and credentials.web_identity:
        return f"the role {credentials.web_identity.role_arn}"
    if credentials and credentials.secret_ref:
        return f"the keys in the secret {credentials.secret_ref.name}"
    return "the AWS SDK's usual credentials"


def _allowing(holder: str, actions: Sequence[str], resource: str) -> Grant:
    statement = {"Effect": "Allow", "Action": list(actions), "Resource": resource}
    return Grant(holder=holder, document={"Version": "2012-10-17", "Statement": [statement]})
