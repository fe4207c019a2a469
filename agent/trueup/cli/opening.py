"""Opening the source and the state that the flags name."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import typer

from trueup.cli.options import STATE, Common, SourceFlags
from trueup.errors import TrueupError
from trueup.folders import make_private_folder
from trueup.plan.ownership import OWNER_NAME
from trueup.source.snapshot import Source
from trueup.state.database import FILE, is_url, open_database
from trueup.state.store import Store


def open_source(flags: SourceFlags, cache: Path, app_token: Callable[[], str] | None = None) -> Source:
    url = flags.url
    if url is None:
        from trueup.source.directory import DirectorySource

        return DirectorySource(flags.directory or Path(), path=flags.path)

    from trueup.source.git import GitSource

    return GitSource(url, cache=cache, **git_settings(flags, app_token))


def git_settings(flags: SourceFlags, app_token: Callable[[], str] | None) -> dict[str, Any]:
    # Only a variable, since a flag would show in the list of processes.
    token = os.environ.get("TRUEUP_GIT_TOKEN") or os.environ.get("TRUEUP_FORGE_TOKEN")
    return {
        "branch": flags.branch,
        "path": flags.path,
        "token": token.strip() if token else app_token,
        "ssh_key": flags.ssh_key,
        "known_hosts": flags.known_hosts,
    }


def check_owner_name(owner: str | None) -> None:
    if owner is not None and not OWNER_NAME.fullmatch(owner):
        message = "it becomes a tag and a label, so use up to 63 lower-case letters, digits, `-` and `_`"
        raise typer.BadParameter(message, param_hint="--owner")


@contextmanager
def open_state(common: Common, *, for_agent: bool = False) -> Iterator[Store]:
    check_owner_name(common.owner)
    needs_owner = typer.BadParameter(
        "the first run needs --owner NAME, which marks the resources as this repository's"
    )
    if for_agent and common.owner is None and not (is_url(common.state) or Path(common.state, FILE).exists()):
        raise needs_owner

    with closing(Store(open_database(common.state, create=for_agent))) as store:
        with store.atomically(write=for_agent):
            settings = store.settings()
            if settings.owner and common.owner not in (None, settings.owner):
                raise TrueupError(
                    f"the state in {store.database.where} belongs to the owner {settings.owner!r},"
                    f" not {common.owner!r}; use that name, or another --state"
                )
            if for_agent and not (settings.owner or common.owner):
                raise needs_owner
            if for_agent:
                # Written at every start, so that a state that cannot be written stops us here.
                store.change_settings(
                    owner=settings.owner or common.owner, began=settings.began or time.time()
                )
        yield store


def cache_folder(common: Common, given: Path | None) -> Path:
    folder = given or Path(STATE if is_url(common.state) else common.state)
    if folder != Path(common.state):
        make_private_folder(folder)
    return folder
