"""Cloud SQL's client, spoken to in the API's own JSON."""

import re
from collections.abc import Iterator
from typing import Any

from google.api_core.exceptions import from_http_response
from google.api_core.gapic_v1.client_info import DEFAULT_CLIENT_INFO
from google.cloud import sqladmin_v1beta4 as sqladmin

from trueup.sdk import CloudError, Rejected, Values, get_path
from trueup_gcp.errors import translated
from trueup_gcp.messages import ParseError, to_json, to_message
from trueup_gcp.session import TIMEOUT_SECONDS, Session

_CLIENTS: dict[str, Any] = {
    "databases": sqladmin.SqlDatabasesServiceClient,
    "instances": sqladmin.SqlInstancesServiceClient,
    "operations": sqladmin.SqlOperationsServiceClient,
    "users": sqladmin.SqlUsersServiceClient,
}
_BODIES: dict[str, Any] = {
    "databases": sqladmin.Database,
    "instances": sqladmin.DatabaseInstance,
    "users": sqladmin.User,
}


class SqlApi:
    def __init__(self, session: Session, endpoint: str | None) -> None:
        self._session = session
        self._clients = {}
        options = {"api_endpoint": endpoint} if endpoint else None
        for name, client_class in _CLIENTS.items():
            client = client_class(credentials=session.credentials, transport="rest", client_options=options)
            # The transport takes no session as an argument, and the one that it makes retries.
            client.transport._session = session
            client.transport._prep_wrapped_messages(DEFAULT_CLIENT_INFO)
            self._clients[name] = client

    def call(self, method: str, body: Values | None = None, **request: str) -> dict[str, Any]:
        """Call a method such as `users.insert`. An enum value that the client lacks comes as a number."""
        collection, verb = method.split(".")
        _check_path(request)
        message: dict[str, Any] = dict(request)
        if body is not None:
            message["body"] = to_message(_BODIES[collection], body, "google-cloud-sql")
        secret = get_path(body, ("password",)) or get_path(body, ("rootPassword",))
        with translated(f"sql.{method}", secret=secret):
            try:
                reply = getattr(self._clients[collection], verb)(message, retry=None, timeout=TIMEOUT_SECONDS)
            except ParseError as error:
                raise ValueError from error
            if method == "instances.list":
                reply = next(reply.pages)
            return to_json(reply, self._session.last_reply())

    def instances(self, project: str) -> Iterator[dict[str, Any]]:
        """Every instance. Raises at the end, rather than let a part of the list pass for all of it."""
        token, unreachable = "", False
        while True:
            page = self.call("instances.list", project=project, page_token=token)
            yield from page.get("items", ())
            unreachable |= any(w.get("code") != "MAX_RESULTS_EXCEEDS_LIMIT" for w in page.get("warnings", ()))
            if not (token := page.get("nextPageToken", "")):
                break
        if unreachable:
            raise CloudError(f"sql.instances.list: Cloud SQL warns that its list for {project} may lack some")

    def patch_instance(self, project: str, instance: str, body: Values) -> dict[str, Any]:
        """Send a patch exactly as it is written.

        The client's `patch` drops nulls and empty lists, so it cannot clear anything. Its `update`
        can, but also resets each setting that is newer than the client.
        """
        _check_path({"project": project, "instance": instance})
        host = self._clients["instances"].transport.host
        url = f"{host}/sql/v1beta4/projects/{project}/instances/{instance}"
        with translated("sql.instances.patch"):
            response = self._session.patch(url, json=body, timeout=TIMEOUT_SECONDS)
            if not response.ok:
                raise from_http_response(response)  # type: ignore[no-untyped-call]
            return dict(response.json())


def _check_path(request: Values) -> None:
    """These go into the URL, where `orders#old` could come to mean `orders`."""
    for name in ("project", "instance", "database"):
        if name in request and not re.fullmatch(r"(?!\.+$)[^/\\?#%]+", request[name]):
            raise Rejected(f"{request[name]!r} cannot be the name of a Cloud SQL {name}")
