"""What the API server's failures mean."""

import re
from typing import Any

from trueup.sdk import Busy, CloudError, Denied, Rejected, Throttled, get_path
from trueup_kubernetes.address import Address

_FIXED = re.compile(
    r"immutable|(may|can) ?not (be )?change|updates to statefulset spec|can ?not be less than"
)
# A field that the schema lacks, or of another type, is answered with a 500.
_MISTYPED = "failed to create typed patch object"
_VERBS = {"GET": "read", "PATCH": "applied", "DELETE": "deleted"}
_LONGEST = 600


class NotFound(Rejected):
    def __init__(self, message: str, name: str | None) -> None:
        super().__init__(message)
        self.name = name
        """Of what is missing. None if it was not the API server that said so, or not of an object."""


class NotServed(Rejected):
    pass


class Conflict(Busy):
    """The object is not as it was read."""


class Fixed(Rejected):
    def __init__(self, message: str, fields: list[str]) -> None:
        super().__init__(message)
        self.fields = fields
        """Those that cannot change."""


def failure(method: str, subject: Address | str, code: int, answer: Any) -> CloudError:
    said = f"{subject} cannot be {_VERBS[method]}"
    if get_path(answer, ("kind",)) != "Status":
        message = f"{said}: HTTP {code}, with no word from the API server"
        return NotFound(message, None) if code == 404 else CloudError(message)

    causes, words = get_path(answer, ("details", "causes")) or [], answer.get("message", "")
    is_secret = isinstance(subject, Address) and subject.type == "Secret" and method == "PATCH"
    is_about_access = code in (401, 404, 409) or re.match(r'secrets "[^"]*" is forbidden: User', words)
    if is_secret and not is_about_access:
        fields = ", ".join(it["field"] for it in causes if "field" in it)
        message = (
            f"{said}: HTTP {code}{f' for {fields}' if fields else ''}. The server's words could quote it"
        )
    else:
        message = f"{said}: {words[:_LONGEST]}"

    if code == 422 and (
        fixed := [it.get("field", "") for it in causes if _FIXED.search(it.get("message", ""))]
    ):
        return Fixed(message, fixed)
    if code == 404:
        return NotFound(message, get_path(answer, ("details", "name")))
    if sort := {401: Denied, 403: Denied, 409: Conflict, 429: Throttled}.get(code):
        return sort(message)
    return Rejected(message) if 400 <= code < 500 or _MISTYPED in words else CloudError(message)
