"""IAM's users, keys, inline policies and instance profiles."""

from tests.contract.aws_cases import (
    A_ROLE_AND_A_POLICY,
    POLICY_ARN,
    ROLE,
    TAGS,
    policy,
    statement,
    tags,
    unless,
)
from tests.contract.case import Case, Fault

IAM = "iam.aws.upbound.io/v1beta1"
USER = "contract-deployer"
PROFILE = "contract-web"
A_USER = f"""
apiVersion: {IAM}
kind: User
metadata:
  name: {USER}
spec:
  forProvider: {{}}
"""


@unless("NoSuchEntity")
def look_at_user(moto):
    return moto.client("iam").get_user(UserName=USER)["User"]


@unless("NoSuchEntity")
def look_at_keys(moto):
    return moto.client("iam").list_access_keys(UserName=USER)["AccessKeyMetadata"] or None


@unless("NoSuchEntity")
def look_at_attachments(moto):
    return moto.client("iam").list_attached_user_policies(UserName=USER)["AttachedPolicies"] or None


@unless("NoSuchEntity")
def look_at_inline(moto):
    return statement(moto.client("iam").get_role_policy(RoleName=ROLE, PolicyName="read")["PolicyDocument"])


@unless("NoSuchEntity")
def look_at_profile(moto):
    return moto.client("iam").get_instance_profile(InstanceProfileName=PROFILE)["InstanceProfile"]


CASES = [
    Case(
        api_version=IAM,
        kind="User",
        name=USER,
        fields={"path": "/ci/", "forceDestroy": False, "tags": TAGS},
        look=look_at_user,
        tamper=lambda moto: moto.client("iam").untag_user(UserName=USER, TagKeys=["team"]),
        intact=lambda user: user["Path"] == "/ci/" and TAGS.items() <= tags(user["Tags"]).items(),
        change=("path", "/robots/", lambda user: user["Path"] == "/robots/"),
        removal=("tags.stage", lambda user: "stage" not in tags(user["Tags"])),
        immutable=None,
        ministack=Fault(
            "has no UpdateUser, so a path cannot change",
            instead={"change": ("tags.team", "web", lambda user: tags(user["Tags"])["team"] == "web")},
        ),
    ),
    Case(
        api_version=IAM,
        kind="AccessKey",
        name="contract-key",
        fields={"userRef": {"name": USER}, "status": "Inactive"},
        needs=A_USER,
        look=look_at_keys,
        tamper=lambda moto: moto.client("iam").update_access_key(
            UserName=USER, AccessKeyId=look_at_keys(moto)[0]["AccessKeyId"], Status="Active"
        ),
        intact=lambda keys: [key["Status"] for key in keys] == ["Inactive"],
        change=("status", "Active", lambda keys: [key["Status"] for key in keys] == ["Active"]),
        removal=None,
        immutable=("user", "someone-else"),
    ),
    Case(
        api_version=IAM,
        kind="UserPolicyAttachment",
        name="contract-attachment",
        fields={"userRef": {"name": USER}, "policyArnRef": {"name": "contract-reader"}},
        needs=f"{A_USER}---{A_ROLE_AND_A_POLICY}",
        look=look_at_attachments,
        tamper=lambda moto: moto.client("iam").detach_user_policy(UserName=USER, PolicyArn=POLICY_ARN),
        intact=lambda attached: [it["PolicyArn"] for it in attached or ()] == [POLICY_ARN],
        change=None,
        removal=None,
        immutable=("policyArn", f"{POLICY_ARN}-2"),
    ),
    Case(
        api_version=IAM,
        kind="RolePolicy",
        name="read",
        fields={"roleRef": {"name": ROLE}, "policy": policy("s3:GetObject", Resource="*")},
        needs=A_ROLE_AND_A_POLICY,
        look=look_at_inline,
        tamper=lambda moto: moto.client("iam").put_role_policy(
            RoleName=ROLE, PolicyName="read", PolicyDocument=policy("s3:*", Resource="*")
        ),
        intact=lambda found: found["Action"] == "s3:GetObject",
        change=(
            "policy",
            policy("s3:PutObject", Resource="*"),
            lambda found: found["Action"] == "s3:PutObject",
        ),
        removal=None,
        immutable=("role", "another"),
    ),
    Case(
        api_version=IAM,
        kind="InstanceProfile",
        name=PROFILE,
        fields={"role": ROLE, "path": "/web/", "tags": TAGS},
        needs=A_ROLE_AND_A_POLICY,
        look=look_at_profile,
        tamper=lambda moto: moto.client("iam").remove_role_from_instance_profile(
            InstanceProfileName=PROFILE, RoleName=ROLE
        ),
        intact=lambda profile: [role["RoleName"] for role in profile["Roles"]] == [ROLE],
        change=("tags.team", "web", lambda profile: tags(profile["Tags"])["team"] == "web"),
        removal=("role", lambda profile: profile["Roles"] == []),
        immutable=("path", "/other/"),
    ),
]
