"""The clients of one ProviderConfig.

Google's libraries are slow to import, Cloud SQL's above all, so each is imported by the first call
that needs it. Only `session`, `messages` and the `api` modules import them at the top.
"""

import os
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from trueup.sdk import Rejected, Values, get_path
from trueup_gcp.credentials import anonymous, application_default, credentials_for

if TYPE_CHECKING:
    from trueup_gcp.session import Session
    from trueup_gcp.sql.api import SqlApi
    from trueup_gcp.standard_api import Collection
    from trueup_gcp.storage.api import StorageApi

EMULATOR_PROJECT = "trueup-emulator"


class GcpConnection:
    def __init__(self, account: str, credentials: Callable[[], Any], endpoint: str | None = None) -> None:
        self.account = account
        self._credentials = credentials
        self._endpoint = endpoint
        # Workers arrive together, and should share one session and one set of clients.
        self._lock = threading.Lock()
        self._sql: SqlApi | None = None
        self._storage: StorageApi | None = None
        self._collections: dict[str, Collection] = {}

    @property
    def sql(self) -> "SqlApi":
        with self._lock:
            if self._sql is None:
                from trueup_gcp.sql.api import SqlApi

                self._sql = SqlApi(self._session, self._endpoint)
            return self._sql

    @property
    def storage(self) -> "StorageApi":
        with self._lock:
            if self._storage is None:
                from trueup_gcp.storage.api import StorageApi

                self._storage = StorageApi(self._session, self._endpoint)
            return self._storage

    def collection(self, label: str) -> "Collection":
        """The client for one collection of a standard API, such as `redis.instances`."""
        with self._lock:
            if label not in self._collections:
                from trueup_gcp.standard_api import open_collection

                self._collections[label] = open_collection(label, self._session, self._endpoint)
            return self._collections[label]

    @cached_property
    def _session(self) -> "Session":
        from trueup_gcp.session import Session

        return Session(self._credentials(), use_proxies=self._endpoint is None)


def connect(config: Values | None, secrets: Mapping[str, str]) -> GcpConnection:
    project = get_path(config, ("projectID",))

    if endpoint := os.environ.get("TRUEUP_GCP_ENDPOINT", "").rstrip("/"):
        if not endpoint.startswith(("http://", "https://")):
            raise Rejected("TRUEUP_GCP_ENDPOINT must be a URL, such as http://127.0.0.1:8085")
        project = project or os.environ.get("GOOGLE_CLOUD_PROJECT") or EMULATOR_PROJECT
        return GcpConnection(project, anonymous, endpoint)

    if config is None:
        credentials, project = application_default()
        return GcpConnection(project or "", lambda: credentials)

    return GcpConnection(project or "", credentials_for(config, secrets))
