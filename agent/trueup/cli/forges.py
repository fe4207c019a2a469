"""Connecting to the forge that the flags name, or that the repository is on."""

import os
from collections.abc import Callable
from typing import NamedTuple

import typer

from trueup.cli.options import ForgeFlags, SourceFlags
from trueup.forge.address import Address, UnknownForge, locate
from trueup.forge.interface import Forge
from trueup.log import log
from trueup.secrets.masking import Masker
from trueup.source.remote import parse_remote


class Connected(NamedTuple):
    forge: Forge
    token: Callable[[], str] | None
    """For Git, if it is not the one in TRUEUP_FORGE_TOKEN."""


def connect(flags: ForgeFlags, source: SourceFlags, masker: Masker) -> Connected | None:
    """None if no feedback is wanted. Makes no call."""
    token = os.environ.get("TRUEUP_FORGE_TOKEN", "").strip()
    address = _address(flags, source, token)
    if address is None:
        return None
    if token and not (token.isascii() and token.isprintable() and " " not in token):
        raise typer.BadParameter("it has a space or a stray character in it", param_hint="TRUEUP_FORGE_TOKEN")
    masker.learn(token)

    from trueup.forge.client import Client, FixedToken
    from trueup.forge.github import Gitea, GitHub
    from trueup.forge.gitlab import GitLab

    log.info("reporting to the forge", forge=address.kind, url=address.root, repository=address.repository)
    if flags.app_id and flags.app_key:
        from trueup.forge.github_app import Installation

        app = Installation(address.api, address.repository, flags.app_id, flags.app_key, masker.learn)
        return Connected(
            GitHub(Client(address.api, app, write_gap=1), address.repository, app.login), app.token
        )
    client = Client(address.api, FixedToken(token), write_gap=1 if address.kind == "github" else 0)
    if address.kind == "gitlab":
        return Connected(GitLab(client, address.repository), None)
    return Connected((Gitea if address.kind == "gitea" else GitHub)(client, address.repository), None)


def _address(flags: ForgeFlags, source: SourceFlags, token: str) -> Address | None:
    is_app = bool(flags.app_id or flags.app_key)
    is_asked_for = is_app or bool(flags.kind or flags.url or flags.repository)
    if not is_asked_for and not (token and source.url):
        return None
    if source.url is None:
        raise typer.BadParameter("a forge needs --repo: a directory has no commits to report on")
    if is_app and not (flags.app_id and flags.app_key):
        raise typer.BadParameter("a GitHub App needs both --github-app-id and --github-app-key")
    if is_app and (token or flags.kind not in (None, "github")):
        raise typer.BadParameter("a GitHub App goes with neither TRUEUP_FORGE_TOKEN nor another --forge")
    if not is_app and not token:
        raise typer.BadParameter("a forge needs a token in TRUEUP_FORGE_TOKEN, or a GitHub App")

    remote = parse_remote(source.url, token=None, ssh_key=None, known_hosts=None).address
    kind = "github" if is_app else flags.kind and flags.kind.value
    try:
        return locate(remote, kind, flags.url, flags.repository)
    except UnknownForge as error:
        if is_asked_for:
            raise typer.BadParameter(str(error)) from None
        log.warning(f"nothing is posted to the forge: {error}")
        return None
