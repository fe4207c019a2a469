"""The calls to one API server. Any thread may make any."""

import json
import re
import weakref
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2
from lightkube import ConfigError

from trueup.sdk import AlreadyExists, CloudError, Denied, Rejected, Values, get_path
from trueup_kubernetes.address import Address
from trueup_kubernetes.errors import Conflict, NotFound, NotServed, failure

Json = dict[str, Any]

MANAGER = "trueup"
"""The same for every owner, so that a take-over inherits the fields along with the object."""


class _Served(NamedTuple):
    plural: str
    namespaced: bool


class Cluster:
    def __init__(self, http: httpx2.Client) -> None:
        weakref.finalize(self, http.close)
        self._http = http
        self._served: dict[str, dict[str, _Served]] = {}
        # An address can change, or be shared by one cluster after another. This lasts as long as it does.
        try:
            system = self._call("GET", "api/v1/namespaces/kube-system", "the namespace kube-system")
        except Denied as error:
            raise Denied(f"{error}. Its uid tells one cluster from another, so allow `get` on it") from None
        self.account: str = system["metadata"]["uid"]

    def get(self, address: Address) -> Json | None:
        """None only if the API server itself says that there is no such object."""
        try:
            return self._call("GET", self._path(address), address)
        except NotFound as error:
            if error.name == address.name:
                return None
        self._served.pop(address.api_version, None)
        raise _not_served(address)

    def create(self, manifest: Json) -> Json:
        """No object has the first version, so an apply that names it cannot overwrite one."""
        try:
            return self.apply(manifest, {"resourceVersion": "1"})
        except Conflict:
            raise AlreadyExists(f"{Address.of(manifest)} has just been made by someone else") from None

    def apply(self, manifest: Json, as_read: Values, *, dry_run: bool = False) -> Json:
        """`as_read` holds the uid and the resourceVersion that the object must still have."""
        address = Address.of(manifest)
        options = {"fieldManager": MANAGER, "force": "true", "fieldValidation": "Strict"}
        return self._call(
            "PATCH",
            self._path(address),
            address,
            params=options | ({"dryRun": "All"} if dry_run else {}),
            headers={"Content-Type": "application/apply-patch+yaml"},
            content=_as_yaml(manifest | {"metadata": {**manifest["metadata"], **as_read}}),
        )

    def delete(self, address: Address, as_read: Values, propagation: str) -> None:
        options = {"preconditions": dict(as_read), "propagationPolicy": propagation}
        try:
            self._call("DELETE", self._path(address), address, json=options)
        except NotFound as error:
            if error.name != address.name:
                raise

    def serves(self, api_version: str, kind: str) -> _Served | None:
        if kind not in self._served.get(api_version, ()):
            try:
                listed = self._call("GET", _root(api_version), f"the kinds of {api_version}")["resources"]
            except NotFound:
                listed = []
            self._served[api_version] = {
                it["kind"]: _Served(it["name"], it["namespaced"]) for it in listed if "/" not in it["name"]
            }
        return self._served.get(api_version, {}).get(kind)

    def _path(self, address: Address) -> str:
        for field, rule in address.mistakes():
            raise Rejected(f"the {field} of an object {rule}")
        served = self.serves(address.api_version, address.kind)
        if served is None:
            raise _not_served(address)
        # Two names for one object would let the removal of one delete the other.
        if served.namespaced and not address.namespace:
            raise Rejected(f"a {address.kind} is namespaced, so {address.name} needs a namespace")
        if address.namespace and not served.namespaced:
            raise Rejected(f'a {address.kind} is cluster-scoped, so give {address.name} the namespace ""')
        scope = f"namespaces/{address.namespace}/" if address.namespace else ""
        return f"{_root(address.api_version)}/{scope}{served.plural}/{quote(address.name, safe='')}"

    def _call(self, method: str, path: str, subject: Address | str, **request: Any) -> Json:
        try:
            reply = self._http.request(method, path, **request)
        except (ConfigError, LookupError, ValueError, httpx2.LocalProtocolError) as error:
            # The words of these could quote a token.
            raise Denied(f"signing in to the cluster failed ({type(error).__name__})") from None
        except (httpx2.HTTPError, OSError) as error:
            raise CloudError(
                f"the cluster gave no answer for {subject}: {error or type(error).__name__}"
            ) from None
        try:
            answer = reply.json()
        except ValueError:
            answer = None
        if reply.is_success and get_path(answer, ("kind",)):
            return dict(answer)
        raise failure(method, subject, reply.status_code, answer)


def _root(api_version: str) -> str:
    return f"apis/{api_version}" if "/" in api_version else f"api/{api_version}"


def _as_yaml(body: Json) -> bytes:
    """The server reads it as YAML, which has neither JSON's surrogate pairs nor some raw characters."""
    text = json.dumps(body, ensure_ascii=False)
    return re.sub(
        "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda it: f"\\u{ord(it[0]):04x}", text
    ).encode()


def _not_served(address: Address) -> NotServed:
    return NotServed(
        f"the cluster does not serve {address.kind} in {address.api_version}, so {address.name} may or may"
        " not exist; install its CRD, or check the spelling and the version"
    )
