"""The one place where botocore's errors become the SDK's, whose class decides how the engine retries."""

import re
from collections.abc import Collection, Iterable

from botocore import exceptions

from trueup.sdk import AlreadyExists, Busy, CloudError, Denied, Rejected, Throttled
from trueup_aws.cloud import AbsentOrDenied

_THROTTLED = {
    "KMSThrottling",
    "KmsThrottled",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "SlowDown",
    "Throttled",
    "ThrottledException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
}

_CODES: dict[type[CloudError], set[str]] = {
    CloudError: {"RequestTimeout", "RequestTimeoutException"},
    Denied: {
        "AccessDenied",
        "AccessDeniedException",
        "AuthorizationError",
        "ExpiredToken",
        "ExpiredTokenException",
        "InvalidAccessKeyId",
        "InvalidClientTokenId",
        "InvalidIdentityToken",
        "InvalidToken",
        "RequestExpired",
        "SignatureDoesNotMatch",
        "TokenRefreshRequired",
        "UnrecognizedClientException",
    },
    Busy: {
        "AWS.SimpleQueueService.QueueDeletedRecently",
        "ConcurrentAccess",
        "ConcurrentModification",
        "DeleteConflict",
        "DependencyViolation",
        "EntityTemporarilyUnmodifiable",
        "CacheSubnetGroupInUse",
        "IncorrectState",
        "InvalidCacheClusterState",
        "InvalidDBClusterStateFault",
        "InvalidDBInstanceState",
        "InvalidDBParameterGroupState",
        "InvalidDBSubnetGroupStateFault",
        "InvalidReplicationGroupState",
        "OperationAborted",
        "QueueDeletedRecently",
        "ResourceInUseException",
        "StaleTag",
        "ContinuousBackupsUnavailableException",
        "KMSInvalidStateException",
        # A not-found that the caller did not expect: the thing is too new to be seen, or has just gone.
        "AWS.SimpleQueueService.NonExistentQueue",
        "DBClusterNotFoundFault",
        "DBClusterParameterGroupNotFound",
        "DBInstanceNotFound",
        "DBParameterGroupNotFound",
        "DBSubnetGroupNotFoundFault",
        "CacheSubnetGroupNotFoundFault",
        "InvalidAssociationID.NotFound",
        "InvalidGatewayID.NotFound",
        "InvalidGroup.NotFound",
        "InvalidInternetGatewayID.NotFound",
        "InvalidRouteTableID.NotFound",
        "InvalidSecurityGroupRuleId.NotFound",
        "InvalidSubnetID.NotFound",
        "InvalidVpcID.NotFound",
        "ReplicationGroupNotFoundFault",
        "NoSuchBucket",
        "NoSuchEntity",
        "NotFound",
        "QueueDoesNotExist",
        "ResourceNotFound",
        "ResourceNotFoundException",
        "NotFoundException",
        "RepositoryNotFoundException",
        "TableNotFoundException",
    },
    AlreadyExists: {
        "BucketAlreadyExists",
        "BucketAlreadyOwnedByYou",
        "CacheSubnetGroupAlreadyExists",
        "DBClusterAlreadyExistsFault",
        "DBInstanceAlreadyExists",
        "DBParameterGroupAlreadyExists",
        "DBSubnetGroupAlreadyExists",
        "InvalidGroup.Duplicate",
        "InvalidPermission.Duplicate",
        "InvalidSubnet.Conflict",
        "ReplicationGroupAlreadyExists",
        "Resource.AlreadyAssociated",
        "RouteAlreadyExists",
        "EntityAlreadyExists",
        "QueueAlreadyExists",
        "QueueNameExists",
        "AlreadyExistsException",
        "RepositoryAlreadyExistsException",
        "ResourceExistsException",
        "TableAlreadyExistsException",
    },
}

_MAYBE_HIDDEN = "or you do not have access"

# Where one code covers several cases, only the message tells them apart.
_PHRASES: dict[str, type[CloudError]] = {
    _MAYBE_HIDDEN: AbsentOrDenied,
    "already exists with different": AlreadyExists,
    "iam::aws:policy/": Rejected,  # AWS's own policies are never too new to be seen.
    # A role or a queue that was made a moment ago.
    "invalid principal in policy": Busy,
    "principalnotfound": Busy,
    "is not a valid role to allow sns": Busy,
    "iam role arn value is invalid": Busy,
    "invalid value for the parameter policy": Busy,
    "dead letter target does not exist": Busy,
    "one or more invalid principals": Busy,
    "invalid repository policy provided": Busy,
    # What a neighbouring resource is about to allow.
    "unable to validate the following destination": Busy,
    "does not allow acls": Busy,
    "give the log-delivery group": Busy,
    # DynamoDB has one code for a name that is taken and for a table at work, and one for all its limits.
    "table already exists": AlreadyExists,
    "simultaneously": Busy,
    "time to live has been modified multiple times": Busy,
}

_ADVICE = {
    "AccessControlListNotSupported": "Give it BucketOwnershipControls other than BucketOwnerEnforced.",
    "BucketAlreadyExists": "Bucket names are shared by all accounts: choose another.",
    "BucketNotEmpty": "Empty it, or set forceDestroy: true to have everything in it deleted.",
    "DBClusterSnapshotAlreadyExistsFault": "Choose another finalSnapshotIdentifier.",
    "DBSnapshotAlreadyExists": "Choose another finalSnapshotIdentifier.",
    "RepositoryNotEmptyException": "Empty it, or set forceDelete: true to have its images deleted.",
    "InvalidClientTokenId": "For GovCloud or China, set AWS_REGION to a region there.",
}

_NO_CREDENTIALS = (
    exceptions.CredentialRetrievalError,
    exceptions.InvalidConfigError,
    exceptions.NoCredentialsError,
    exceptions.PartialCredentialsError,
    exceptions.ProfileNotFound,
    exceptions.SSOError,
    exceptions.TokenRetrievalError,
)


def means_absent(error: Exception, codes: Collection[str]) -> bool:
    if not isinstance(error, exceptions.ClientError):
        return False
    status, code, message = _parts(error)
    return code in codes and status in (400, 404) and _MAYBE_HIDDEN not in message.lower()


def translate(error: Exception, action: str, secrets: Iterable[str] = ()) -> CloudError:
    """The SDK's error for a failed `action`, with none of `secrets` in its text."""
    sort, text = _describe(error)
    for secret in secrets:
        text = text.replace(secret, "(hidden)")
    return sort(f"{action}: {text}")


def _describe(error: Exception) -> tuple[type[CloudError], str]:
    if isinstance(error, exceptions.ClientError):
        status, code, message = _parts(error)
        text = f"{code}: {message}" if message else code
        if code in _ADVICE:
            text = f"{text.rstrip('.')}. {_ADVICE[code]}"
        return _classify(status, code, message.lower()), text
    if isinstance(error, exceptions.ParamValidationError):
        # After the parameter's name, botocore quotes its value.
        problems = re.findall(r"^(?:Invalid|Missing|Unknown) [\w .:\"\[\]-]+", error.kwargs["report"], re.M)
        return Rejected, f"the request is not valid: {'; '.join(problems)}"
    if isinstance(error, _NO_CREDENTIALS):
        return Denied, f"{error}. Set up the AWS SDK's credentials, or give a ProviderConfig a Secret."
    if isinstance(error, exceptions.InvalidRegionError):
        return Rejected, str(error)
    return CloudError, str(error) or type(error).__name__


def _classify(status: int, code: str, message: str) -> type[CloudError]:
    if code in _THROTTLED or status == 429:
        return Throttled
    if status >= 500 or status == 408:
        return CloudError
    if status in (401, 403) or code in _CODES[Denied]:
        return Denied
    for phrase, sort in _PHRASES.items():
        if phrase in message:
            return sort
    return next((sort for sort, codes in _CODES.items() if code in codes), Rejected)


def _parts(error: exceptions.ClientError) -> tuple[int, str, str]:
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
    details = error.response.get("Error", {})
    return status, details.get("Code") or f"HTTP {status}", details.get("Message") or ""
