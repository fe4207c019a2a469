"""What makes `trueup run` visible: its pages, its metrics and its notifications."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import typer

from trueup.catalog import Catalog
from trueup.log import log
from trueup.notifications.notifier import Courier, Notifier
from trueup.notifications.targets import targets_in
from trueup.reconcile.books import Books
from trueup.reconcile.engine import Engine, Options
from trueup.secrets.masking import Masker
from trueup.views.picture import Lookout

SHORTEST_TOKEN = 16


class Service(Protocol):
    def engine(self) -> Engine:
        """The one of the moment. Raises `StateError` while there is none."""

    def is_ready(self) -> bool: ...

    def wake(self) -> None: ...


class Showing:
    """One for the process. It outlives the stores and the engines that it shows."""

    def __init__(self, public_url: str | None, masker: Masker, options: Options) -> None:
        self.public_url = _checked_url(public_url or "")
        self._masker = masker
        self._observe_only = options.observe_only
        self._token = _token(masker)
        self._targets = targets_in(os.environ.get("TRUEUP_NOTIFY", ""), masker.learn)
        self._lookout: Lookout | None = None
        self.catalog = Catalog.installed()
        """For every engine and previewer, so that their calls are counted."""
        # `run --once` serves no metrics.
        if not options.once:
            from prometheus_client import CollectorRegistry

            from trueup.metrics.calls import CountingCatalog

            self._registry = CollectorRegistry()
            self.catalog = CountingCatalog(self.catalog, self._registry)

    def notifier(self, books: Books) -> Notifier:
        """For the leader alone, before its engine first looks at the source. It runs until it is closed."""
        lookout = self._lookout or Lookout(lambda: books, observe_only=self._observe_only)
        return Notifier(
            [Courier(it, books.store, lookout, self.public_url, self._masker) for it in self._targets]
        )

    @contextmanager
    def serving(self, listen: tuple[str, int], service: Service) -> Iterator[int]:
        """Gives the port."""
        from prometheus_client import ProcessCollector

        from trueup.metrics.figures import Figures
        from trueup.web.access import Access
        from trueup.web.server import serving
        from trueup.web.site import site_routes

        self._lookout = Lookout(lambda: service.engine().books, observe_only=self._observe_only)
        self._registry.register(Figures(self._lookout, service.engine))
        ProcessCollector(registry=self._registry)
        access = Access(listen[0], self._token, self.public_url)
        if not self._token and not access.is_on_loopback:
            log.warning("the dashboard and the API are off, since TRUEUP_WEB_TOKEN is not set")
        routes = site_routes(self._lookout, self.catalog, access, self._registry)
        secret = os.environ.get("TRUEUP_WEBHOOK_SECRET", "").strip()
        with serving(
            *listen, service.is_ready, webhook_secret=secret, wake=service.wake, routes=routes
        ) as port:
            yield port


def _checked_url(url: str) -> str:
    # It is posted to the forge, so it may hold no credentials.
    is_plain = re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?(/[\w./~%-]*)?", url, re.ASCII)
    if url and not is_plain:
        message = "give the dashboard's address, as in https://trueup.example.com, with no user or query"
        raise typer.BadParameter(message, param_hint="--public-url")
    return url.rstrip("/")


def _token(masker: Masker) -> str:
    token = os.environ.get("TRUEUP_WEB_TOKEN", "").strip()
    if token and not re.fullmatch(f"[!-~]{{{SHORTEST_TOKEN},}}", token):
        message = (
            f"it needs {SHORTEST_TOKEN} or more ASCII characters and no space; try `openssl rand -hex 24`"
        )
        raise typer.BadParameter(message, param_hint="TRUEUP_WEB_TOKEN")
    masker.learn(token)
    return token
