"""Cloud Storage's client, spoken to in the API's own JSON."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from google.cloud.storage.client import Client

from trueup.sdk import Values
from trueup_gcp.errors import PayerNeeded, translated
from trueup_gcp.session import TIMEOUT_SECONDS, Session

_METHODS = {
    "buckets.delete": ("DELETE", "/b/{}"),
    "buckets.get": ("GET", "/b/{}"),
    "buckets.getIamPolicy": ("GET", "/b/{}/iam"),
    "buckets.insert": ("POST", "/b"),
    "buckets.list": ("GET", "/b"),
    "buckets.patch": ("PATCH", "/b/{}"),
    "buckets.setIamPolicy": ("PUT", "/b/{}/iam"),
    "objects.delete": ("DELETE", "/b/{}/o/{}"),
    "objects.list": ("GET", "/b/{}/o"),
}


class StorageApi:
    def __init__(self, session: Session, endpoint: str | None) -> None:
        options = {"api_endpoint": endpoint} if endpoint else None
        client = Client(project=None, credentials=session.credentials, client_options=options, _http=session)
        # With this cache, the client reads buckets from threads of its own, to label its traces.
        client._bucket_metadata_cache = None
        # The client's Bucket class lacks some fields, and its `patch` asks for the ACLs too, which
        # takes a further permission. The connection beneath it does neither, and does not retry.
        self._connection = client._connection
        self._project_numbers: dict[str, str] = {}

    def call(self, method: str, *names: str, body: Values | None = None, **query: Any) -> dict[str, Any]:
        """Call a method such as `buckets.get`. `names` fill its path; a parameter of None is left out."""
        verb, path = _METHODS[method]
        with translated(f"storage.{method}"):
            reply = self._connection.api_request(
                method=verb,
                path=path.format(*(quote(name, safe="") for name in names)),
                query_params={name: value for name, value in query.items() if value is not None},
                data=body,
                timeout=TIMEOUT_SECONDS,
            )
            return dict(reply or {})

    def call_paying_if_asked(self, method: str, bucket: str, *, payer: str, **rest: Any) -> dict[str, Any]:
        """Naming a project to bill takes a permission, so it is done only where the bucket asks for it."""
        try:
            return self.call(method, bucket, **rest)
        except PayerNeeded:
            return self.call(method, bucket, userProject=payer, **rest)

    def buckets(self, project: str, page_size: int | None = None) -> Iterator[dict[str, Any]]:
        token = None
        while True:
            page = self.call("buckets.list", project=project, maxResults=page_size, pageToken=token)
            yield from page.get("items", ())
            if not (token := page.get("nextPageToken")):
                return

    def project_number(self, project: str) -> str | None:
        """A bucket names its project only by number, which any of the project's buckets gives away.

        None if the project has no bucket. A project's number never changes, so it is asked for once.
        """
        if project not in self._project_numbers:
            bucket = next(self.buckets(project, page_size=1), None)
            if bucket is None:
                return None
            self._project_numbers[project] = bucket["projectNumber"]
        return self._project_numbers[project]
