"""The real engine on one thread, behind the real server, with a clock that a test can put forward."""

import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import count
from random import Random

import httpx
import pytest
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

from tests.support.manifests import topic
from trueup.catalog import Catalog
from trueup.metrics.calls import CountingCatalog
from trueup.metrics.figures import Figures
from trueup.reconcile.engine import Engine, Options
from trueup.secrets.masking import Masker
from trueup.secrets.store import open_store
from trueup.secrets.vault import Vault
from trueup.source.git import GitSource
from trueup.state.database import open_database
from trueup.state.store import Store
from trueup.views.picture import Lookout
from trueup.web.access import Access
from trueup.web.server import serving
from trueup.web.site import site_routes

TOKEN = "correct-horse-battery"
BEARER = {"Authorization": f"Bearer {TOKEN}"}

on_both_stores = pytest.mark.parametrize(
    "watched",
    [pytest.param({}, id="sqlite"), pytest.param("postgresql", marks=pytest.mark.slow)],
    indirect=True,
)


class Watched:
    def __init__(self, repo, moto, folder, stack, state=None, **options):
        self.repo, self._moto, self._stack, self._ahead = repo, moto, stack, 0
        self._stopped_at = None
        self.store = stack.enter_context(
            closing(Store(open_database(state or str(folder / "state"), create=True)))
        )
        self.store.change_settings(owner="platform")
        self.registry = CollectorRegistry()
        self.catalog = CountingCatalog(Catalog.installed(), self.registry)
        self.parts = dict(  # noqa: C408
            store=self.store,
            source=GitSource(repo.url, cache=folder / "git", branch=None, path=""),
            catalog=self.catalog,
            vault=Vault(open_store(str(folder / "secrets")), Masker()),
            options=Options(**{"max_deletes": 0, "drift_interval": 5} | options),
            clock=self.clock,
            random=Random(0),
        )
        self.engine = Engine(**self.parts)
        # By this clock every picture is out of date at once.
        ticks = count(step=60)
        observe_only = self.engine.options.observe_only
        self.lookout = Lookout(
            lambda: self.engine.books, observe_only=observe_only, clock=lambda: next(ticks)
        )
        self.registry.register(Figures(self.lookout, lambda: self.engine))

    def clock(self):
        return (self._stopped_at or time.time()) + self._ahead

    def stop_clock(self):
        self._stopped_at = time.time()

    def advance(self, seconds):
        self._ahead += seconds

    def push(self, files, message="change"):
        commit = self.repo.commit(files, message)
        self.work()
        return commit

    def work(self, seconds=3):
        self.engine.sync()
        self.engine.attend()
        for _ in range(seconds):
            while ticket := self.engine.queue.take():
                self.engine.work(ticket)
                self.engine.render()
            self.advance(1)

    def calls_in_an_interval(self):
        """The clock stands still but for its steps, so that each drift check has exactly one turn."""
        self.stop_clock()
        self.work(1)
        self._moto.forget()
        self.work(self.engine.options.drift_interval)
        return Counter(self._moto.calls)

    def rows_written(self):
        return self.store.database.rows_written

    def hold(self, name="doomed"):
        """Remove a topic that asked for deletion. Gives the hold's id."""
        self.push({f"{name}.yaml": topic(name, deletionPolicy="Delete")})
        self.push({f"{name}.yaml": None}, f"Remove {name}")
        return self.lookout.picture().progress.hold.id

    def drift(self, name, display_name="by hand"):
        """Change a topic behind the agent's back, and let it be repaired."""
        self._moto.client("sns").set_topic_attributes(
            TopicArn=f"arn:aws:sns:eu-west-1:123456789012:{name}",
            AttributeName="DisplayName",
            AttributeValue=display_name,
        )
        self.work(8)

    def multiply(self, name, copies):
        """Fill the state with copies of a converged resource, without the minutes that moto would take."""
        books, old = self.engine.books, self.store.desired()
        (record,) = (it for it in self.store.records() if it.key.name == name)
        status, (event, *_) = self.store.statuses()[record.key], self.store.events(record.key)
        resources, entry = dict(old.resources), self.store.settings().entry
        with self.store.atomically():
            for number in range(copies):
                key = record.key._replace(name=f"{name}-{number:04}")
                resources[key] = manifest = replace(record.manifest, key=key)
                place = replace(record.place, name=key.name)
                books.save(replace(record, id=key.name, key=key, manifest=manifest, place=place))
                books.keep_status(key, replace(status, external_name=key.name))
                self.store.put_status(key, books.statuses[key])
                self.store.add_event(key, replace(event, change=replace(event.change, key=key)), entry)
            self.store.replace_desired(old, replace(old, resources=resources))
        books.take_desired(replace(old, resources=resources))

    def serve(self, *, token=TOKEN, as_if_on="127.0.0.1", public_url=""):
        """A client. The server is on loopback, whatever address its guard is told of."""
        routes = site_routes(self.lookout, self.catalog, Access(as_if_on, token, public_url), self.registry)
        server = serving("127.0.0.1", 0, lambda: True, webhook_secret="", wake=lambda: None, routes=routes)
        port = self._stack.enter_context(server)
        return self._stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60))


def samples_in(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def figures(http):
    """Each under its name without the prefix, followed by its labels' values."""
    return {
        " ".join([it.name.removeprefix("trueup_"), *it.labels.values()]): it.value
        for it in samples_in(http.get("/metrics").text)
    }


@pytest.fixture
def watched(repo, moto, tmp_path, request):
    """Its parameter is the engine's options, or the word postgresql."""
    options = getattr(request, "param", {})
    if options == "postgresql":
        options = {"state": request.getfixturevalue("database")}
    with ExitStack() as stack:
        yield Watched(repo, moto, tmp_path, stack, **options)
