"""Which forge a repository is on, as far as its URL tells."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from trueup.errors import TrueupError

_HOSTS = {
    "github": r"(ssh\.)?github\..+|.+\.ghe\.com",
    "gitlab": r"(altssh\.)?gitlab\..+",
    "gitea": r"(gitea|forgejo)\..+|codeberg\.org",
}
_NAME = r"(?!\.+(/|$))[\w.-]+"


class UnknownForge(TrueupError):
    pass


@dataclass(frozen=True)
class Address:
    kind: str
    root: str
    repository: str

    @property
    def api(self) -> str:
        host = urlsplit(self.root).netloc
        if self.kind == "github" and (host == "github.com" or host.endswith(".ghe.com")):
            return f"https://api.{host}"
        return self.root + {"github": "/api/v3", "gitlab": "/api/v4", "gitea": "/api/v1"}[self.kind]


def kind_at(url: str) -> str | None:
    host = urlsplit(url).hostname or ""
    return next((kind for kind, hosts in _HOSTS.items() if re.fullmatch(hosts, host)), None)


def locate(remote: str, kind: str | None, root: str | None, repository: str | None) -> Address:
    """Fills in what was not given. `remote` is a repository's address: a path, or a URL with no user."""
    if root:
        root = _checked_root(root)
    kind = kind or kind_at(root or remote)
    if kind is None:
        raise UnknownForge("the kind of forge cannot be told from its address; give --forge")

    parts = urlsplit(remote)
    path = parts.path if parts.hostname else ""
    if repository:
        repository = repository.strip("/")
    elif kind == "gitlab":
        repository = path.removeprefix(urlsplit(root or "").path + "/").strip("/")
    else:
        repository = "/".join(path.strip("/").split("/")[-2:])
    if not re.fullmatch(f"{_NAME}(/{_NAME}){'+' if kind == 'gitlab' else ''}", repository, re.ASCII):
        raise UnknownForge("give the repository's name on the forge, as --forge-repo OWNER/NAME")

    if root:
        return Address(kind, root, repository)
    if parts.scheme in ("http", "https"):
        folder = path.removesuffix(f"/{repository}") if path.endswith(f"/{repository}") else ""
        return Address(kind, f"{parts.scheme}://{parts.netloc}{folder}", repository)
    if parts.hostname:
        return Address(kind, "https://" + re.sub(r"^(alt)?ssh\.", "", parts.hostname), repository)
    raise UnknownForge("a local repository does not tell where the forge is; give --forge-url")


def _checked_root(root: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~-]*)?", root, re.ASCII):
        raise UnknownForge("--forge-url must read like https://git.example.com, with no credentials in it")
    # The API's address is an easy thing to give by mistake.
    return re.sub(r"/api/v[134]$", "", root.rstrip("/")).replace("://api.github.com", "://github.com")
