"""The flags that commands share. Every flag has a TRUEUP_* variable."""

import os
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from trueup.compose.remotes import Remotes

_UNITS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_PART = r"(\d+(?:\.\d+)?)(ms|s|m|h)"


def flag(name: str, help: str, *short: str, panel: str | None = None, **settings: Any) -> Any:
    variable = "TRUEUP_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", *short, envvar=variable, help=help, rich_help_panel=panel, **settings)


def seconds(duration: str, name: str) -> float:
    total = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, duration))
    if not re.fullmatch(f"({_PART})+", duration) or not total:
        raise typer.BadParameter(f"{duration!r} is not a duration like 500ms, 10s or 5m", param_hint=name)
    return total


def address(listen: str) -> tuple[str, int]:
    host, colon, port = listen.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise typer.BadParameter(f"{listen!r} is not an address like 127.0.0.1:8080", param_hint="--listen")
    return host.strip("[]") or "0.0.0.0", int(port)


def function_addresses(given: list[str] | None) -> dict[str, str]:
    addresses = {}
    for text in given or ():
        parts = re.fullmatch(r"([^=\s]+)=(\S+:(\d{1,5}))", text)
        if parts is None or not 0 < int(parts[3]) < 65536:
            raise typer.BadParameter(f"{text!r} does not read like NAME=HOST:PORT", param_hint="--function")
        addresses[parts[1]] = parts[2]
    return addresses


def remotes(functions: list[str] | None, certificates: Path | None) -> Remotes:
    return Remotes(function_addresses(functions), certificates)


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


class PlanFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


class ForgeKind(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"
    GITEA = "gitea"


class Listing(StrEnum):
    TABLE = "table"
    WIDE = "wide"
    YAML = "yaml"
    JSON = "json"


class Split(StrEnum):
    KIND = "kind"
    RESOURCE = "resource"


class LogFormat(StrEnum):
    AUTO = "auto"
    TEXT = "text"
    JSON = "json"


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


Repo = Annotated[
    str | None,
    flag(
        "repo",
        "A Git URL or path. A token for HTTPS goes in TRUEUP_GIT_TOKEN.",
        panel="Source",
        metavar="URL",
    ),
]
Branch = Annotated[str | None, flag("branch", "The branch, if not the repository's default.", panel="Source")]
SubPath = Annotated[str, flag("path", "The folder that holds the manifests.", panel="Source")]
Dir = Annotated[Path | None, flag("dir", "A directory, in place of a repository.", panel="Source")]
SshKey = Annotated[Path | None, flag("ssh-key", "A private key for SSH.", panel="Source")]
KnownHosts = Annotated[Path | None, flag("known-hosts", "The SSH host keys to trust.", panel="Source")]

Forge = Annotated[
    ForgeKind | None,
    flag("forge", "Where to post statuses and plans. Its token goes in TRUEUP_FORGE_TOKEN.", panel="Forge"),
]
ForgeUrl = Annotated[
    str | None, flag("forge-url", "The server's root, if --repo does not tell.", panel="Forge", metavar="URL")
]
ForgeRepo = Annotated[
    str | None,
    flag("forge-repo", "The repository, if --repo does not tell.", panel="Forge", metavar="OWNER/NAME"),
]
AppId = Annotated[
    str | None, flag("github-app-id", "A GitHub App, in place of a token.", panel="Forge", metavar="ID")
]
AppKey = Annotated[Path | None, flag("github-app-key", "The App's private key.", panel="Forge")]

State = Annotated[str, flag("state", "A folder, or a postgresql:// URL.", panel="Common", metavar="STATE")]
Owner = Annotated[
    str | None, flag("owner", "The name that marks what is ours.", panel="Common", metavar="NAME")
]
Secrets = Annotated[
    str,
    flag(
        "secrets",
        "A folder with NAMESPACE/NAME/KEY, kubernetes, or aws-secretsmanager.",
        panel="Common",
        metavar="STORE",
    ),
]


def _share_plugin_dir(folder: Path | None) -> Path | None:
    """Providers have no flags of their own, so they are told by the variable."""
    if folder:
        os.environ["TRUEUP_PLUGIN_DIR"] = str(folder.absolute())
    return folder


PluginDir = Annotated[
    Path | None,
    flag(
        "plugin-dir",
        "A filesystem mirror of the OpenTofu plugins that may run.",
        panel="Common",
        metavar="DIR",
        exists=True,
        file_okay=False,
        callback=_share_plugin_dir,
    ),
]
STATE = ".trueup"
SECRETS = ".trueup-secrets"

MaxDeletes = Annotated[int, flag("max-deletes", "More deletions than this in one sync are held.", min=0)]
ObserveOnly = Annotated[bool, flag("observe-only", "Report differences, and write nothing to the cloud.")]
AllowCode = Annotated[
    bool, flag("allow-code", "Run the OpenTofu modules of Workspaces, with Trueup's rights.")
]
FunctionAddresses = Annotated[
    list[str] | None,
    flag("function", "Where a composition function listens. Repeat it for each.", metavar="NAME=HOST:PORT"),
]
FunctionCertificates = Annotated[
    Path | None,
    flag(
        "function-certificates",
        "A folder with ca.crt, tls.crt and tls.key, for those functions.",
        metavar="DIR",
    ),
]
ConfigName = Annotated[str | None, flag("provider-config", "A ProviderConfig's name.", metavar="NAME")]
Namespace = Annotated[str | None, flag("namespace", "Only this namespace.", "-n")]
Output = Annotated[Format, flag("output", "How to print it.", "-o")]


@dataclass(frozen=True)
class Common:
    state: str
    owner: str | None
    secrets: str


@dataclass(frozen=True)
class ForgeFlags:
    kind: ForgeKind | None
    url: str | None
    repository: str | None
    app_id: str | None
    app_key: Path | None


@dataclass(frozen=True)
class SourceFlags:
    repo: str | None
    branch: str | None
    path: str
    directory: Path | None
    ssh_key: Path | None
    known_hosts: Path | None

    @property
    def url(self) -> str | None:
        """The repository, unless a directory serves. A flag outweighs the other's variable."""
        if self.repo and self.directory:
            repo_is_ambient = os.environ.get("TRUEUP_REPO") == self.repo
            if repo_is_ambient == (Path(os.environ.get("TRUEUP_DIR", os.devnull)) == self.directory):
                raise typer.BadParameter("give --repo or --dir, not both")
            return None if repo_is_ambient else self.repo
        if not self.repo and self.branch and self.branch != os.environ.get("TRUEUP_BRANCH"):
            raise typer.BadParameter("--branch needs --repo")
        return self.repo
