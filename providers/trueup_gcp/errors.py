"""The one place where Google's failures become the SDK's errors."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from trueup.sdk import AlreadyExists, Busy, CloudError, Denied, Rejected, Throttled, get_path

# Google reports some rate limits as 403. `quotaExceeded` is not one: slowing down frees no quota.
_RATE_LIMITS = {"rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED"}
_NOT_NOW = {"operationInProgress", "invalidState", "ABORTED"}
# A 412 is a stale version or etag, unless it names a setting that forbids the change.
_FORBIDDING = ("constraint", "public access prevention", "uniform bucket-level access", "permitted customer")


class NotFound(Rejected):
    """The API itself, and not something on the way to it, said that there is no such thing."""


class NotRunning(Busy):
    """A Cloud SQL instance is being created, is stopped, or has just been deleted."""


class Conflict(Rejected):
    """What a resource holds keeps it from being deleted."""


class PayerNeeded(Rejected):
    """A requester-pays bucket was called without a project to bill."""


@contextmanager
def translated(method: str, *, secret: str | None = None) -> Iterator[None]:
    """Wraps one call. `method` reads like `sql.users.insert`; `secret` is kept out of any error."""
    from google.api_core.exceptions import GoogleAPICallError
    from google.auth.exceptions import GoogleAuthError, TransportError

    sort: type[CloudError]
    try:
        yield
    except GoogleAPICallError as error:
        sort, message = _judge(method, error.response)
    except (TransportError, OSError) as error:
        sort, message = CloudError, f"no answer: {error}"
    except GoogleAuthError as error:
        sort, message = _judge_credentials(error)
    except ValueError:
        sort, message = CloudError, "the answer could not be read"
    else:
        return
    # Raised out here so that the library's error, which holds the request, is not its cause.
    raise sort(f"{method}: {message.replace(secret, '(secret)') if secret else message}") from None


def _judge_credentials(error: Any) -> tuple[type[CloudError], str]:
    sort = CloudError if error.retryable else Denied
    message = f"the credentials gave no token: {error.args[0] if error.args else type(error).__name__}"
    # A failed impersonation has the reply as its second argument. Only its error is safe to show.
    with suppress(IndexError, KeyError, TypeError, ValueError):
        detail = json.loads(error.args[1])["error"]
        message += f": {detail['message']}"
        sort = Throttled if detail["code"] == 429 else CloudError if detail["code"] >= 500 else Denied
    return sort, message


def _judge(method: str, response: Any) -> tuple[type[CloudError], str]:
    status = response.status_code
    try:
        error = get_path(response.json(), ("error",))
    except ValueError:
        error = None
    if not isinstance(error, dict):
        sort = {401: Denied, 403: Denied, 429: Throttled}.get(status, CloudError)
        return sort, f"HTTP {status}, in a reply that is not from Google's API"

    entries = [*error.get("errors", ()), *error.get("details", ())]
    reasons = [entry["reason"] for entry in entries if "reason" in entry]
    reasons += [error["status"]] if "status" in error else []
    message = str(error.get("message", ""))
    label = " ".join([str(status), *reasons[:1]])
    return _sort(method, status, set(reasons), message.lower()), f"{message} ({label})"


def _sort(method: str, status: int, reasons: set[str], message: str) -> type[CloudError]:
    if status >= 500 or status in (408, 499):
        return CloudError
    if status == 429 or reasons & _RATE_LIMITS:
        return Throttled
    if status in (401, 403):
        return Denied
    if status == 404:
        # Pub/Sub says this too of a project that the caller may not see.
        return Denied if "project not found" in message else NotFound
    if status == 412:
        lasting = "orgPolicyConstraintFailed" in reasons or any(words in message for words in _FORBIDDING)
        return Rejected if lasting else Busy
    if reasons & _NOT_NOW:
        return Busy
    if status == 409:
        verb = method.rpartition(".")[2]
        return {"insert": AlreadyExists, "create": AlreadyExists, "delete": Conflict}.get(verb, Busy)
    return _sort_by_words(method, message)


def _sort_by_words(method: str, message: str) -> type[CloudError]:
    """These come as a plain 400, with no reason of their own."""
    if "instance is not running" in message:
        return NotRunning
    if "requester pays" in message:
        return PayerNeeded
    if "already exists" in message and method.endswith(".insert"):
        return AlreadyExists
    return Rejected
