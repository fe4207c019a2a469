"""What a plugin's error means. The protocol has only its text to go by."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from trueup import sdk
from trueup_tofu.spelling import camel

if TYPE_CHECKING:
    from trueup_tofu.protocol.client import Diagnostic

_STATUS = r"(?:StatusCode[:=] ?|Error |[Ss]tatus(?: code)?:? |HTTP |\S: )"
_LONGEST = 1500
# The first that fits decides. A `CloudError` leaves open what the cloud did.
_SIGNS: tuple[tuple[type[sdk.CloudError], str], ...] = (
    (
        sdk.Throttled,
        rf"Throttl|TooManyRequests|Rate exceeded|(Request|[Rr]ate)LimitExceeded|SlowDown|{_STATUS}429\b",
    ),
    (
        sdk.CloudError,
        rf"{_STATUS}5\d\d\b|(?i:timed out|i/o timeout|timeout while|deadline exceeded|context canceled)"
        r"|connection (refused|reset)|\bEOF\b|no such host|request send failed|TLS handshake"
        r"|\b(dial|read|write) tcp\b|closed network connection|broken pipe|http2: |stream error: "
        rf"|{_STATUS}408\b|RequestTimeout|x509: |\btls: |proxyconnect"
        # The cloud said yes, and the rest of its answer was lost.
        r"|response error StatusCode: 2\d\d, (decomposing response|deserialization failed)",
    ),
    (
        sdk.Denied,
        rf"{_STATUS}40[13]\b|AccessDenied|Unauthorized|AuthFailure|AuthorizationFailed|ExpiredToken"
        r"|InvalidClientTokenId|UnrecognizedClient|(?i:not authorized|valid credential|default credentials"
        r"|account ID not allowed)"
        # These come with the status 400.
        r"|InvalidSignature|RequestExpired|SubscriptionRequired|oauth2: |invalid_grant|AADSTS\d",
    ),
    (sdk.AlreadyExists, r"(?i)already ?exists"),
    (
        sdk.Busy,
        r"DependencyViolation|ResourceInUse|ResourceConflict|ConcurrentModif|AnotherOperationInProgress",
    ),
    (sdk.Rejected, rf"{_STATUS}4\d\d\b"),
)
# The request itself went through, and it is a later call that failed.
_AFTERWARDS = re.compile(r"(?i)waiting|polling|retrieving|reading|after creat")
# A call was made, so the plugin could use the id. Without a status, nothing says what became of the call.
_CALLED = re.compile(r'operation error |\b(Get|Head|Post) "https?://')
_BAD_ID = re.compile(r"NotFound|NoSuch|ValidationException|InvalidParameter|validation error\(s\)")
_NOT_FOUND = re.compile(r"couldn't find resource|NotFoundException|NoSuchEntity|non-existent remote object")


def sort_of(error: Exception) -> type[sdk.CloudError] | None:
    """None if the text does not tell."""
    from trueup_tofu.protocol.client import PluginError

    if not isinstance(error, PluginError):
        return type(error) if isinstance(error, sdk.Refusal) else sdk.CloudError
    return next((sort for sort, sign in _SIGNS if re.search(sign, str(error))), None)


def explained(error: Exception, secrets: Iterable[str]) -> sdk.CloudError:
    """What cannot be sorted is seldom cured by trying again soon."""
    text = str(error)
    for secret in sorted((it for it in secrets if len(it) >= 4), key=len, reverse=True):
        for form in (secret, " ".join(secret.split())):
            text = text.replace(form, "(secret)") if form else text
    text = re.sub(r"(RequestID|HostID): [^,]*, ?", "", text)
    return (sort_of(error) or sdk.Rejected)(text[:_LONGEST])


def objection(diagnostics: Iterable["Diagnostic"]) -> sdk.Rejected:
    """A check of a manifest calls no cloud, whatever its words sound like, and may not name the field."""
    texts = (f"forProvider.{camel(str(it.path[0]))}: {it.text}" if it.path else it.text for it in diagnostics)
    return sdk.Rejected("; ".join(dict.fromkeys(texts)))


def is_refusal(error: Exception) -> bool:
    """Whether it is certain that the cloud turned the request down."""
    sort = sort_of(error)
    return sort is not None and issubclass(sort, sdk.Refusal) and not _AFTERWARDS.search(str(error))


def is_about_the_id(error: Exception) -> bool:
    """Whether a lookup failed for what it asked, as against the credentials, the network or the load."""
    if (sort := sort_of(error)) is None:
        return not _CALLED.search(str(error)) or bool(_BAD_ID.search(str(error)))
    return sort is sdk.Rejected


def is_not_found(error: Exception) -> bool:
    """Some types look for the resource as they import it, and say so instead of giving no state."""
    return is_about_the_id(error) and bool(_NOT_FOUND.search(str(error)))
