"""IAM roles, users and policies."""

from trueup_aws.iam.access_key import AccessKey
from trueup_aws.iam.policy import Policy
from trueup_aws.iam.profile import InstanceProfile
from trueup_aws.iam.role import Role, RolePolicyAttachment
from trueup_aws.iam.role_policy import RolePolicy
from trueup_aws.iam.user import User, UserPolicyAttachment

KINDS = [
    AccessKey(),
    InstanceProfile(),
    Policy(),
    Role(),
    RolePolicy(),
    RolePolicyAttachment(),
    User(),
    UserPolicyAttachment(),
]
