"""The real engine and its feedback on one thread, with a clock that a test can put forward."""

from random import Random

import pytest

from tests.support.forges import connect
from trueup.catalog import Catalog
from trueup.feedback.pulls import PullPlans
from trueup.feedback.sync import SyncStatus
from trueup.reconcile.engine import Engine, Options
from trueup.reconcile.preview import Previewer
from trueup.secrets.masking import Masker
from trueup.secrets.store import open_store
from trueup.secrets.vault import Vault
from trueup.source.git import GitSource
from trueup.source.pulls import PullSource
from trueup.state.database import Database
from trueup.state.store import Store


class Agent:
    def __init__(self, fake, folder, **options):
        self.clock, masker, secrets = fake.clock, Masker(), open_store(str(folder / "secrets"))
        self.store = Store(Database(str(folder / "state"), create=True))
        self.store.change_settings(owner="platform")
        where = {"branch": None, "path": "infra"}
        source = GitSource(fake.repo.url, cache=folder / "git", **where)
        self.engine = Engine(
            store=self.store,
            source=source,
            catalog=Catalog.installed(),
            vault=Vault(secrets, masker),
            options=Options(**options),
            clock=self.clock,
            random=Random(0),
        )
        previewer = Previewer(
            catalog=Catalog.installed(),
            secrets=secrets,
            masker=masker,
            origin=source.origin,
            owner="platform",
            max_deletes=5,
        )
        forge, pulls = connect(fake), PullSource(fake.repo.url, cache=folder / "pulls", **where)
        self.sync = SyncStatus(self.engine, forge, lambda: "main", masker, self.clock)
        self.plans = PullPlans(self.engine, forge, pulls, previewer, lambda: "main", self.clock)

    def fetch(self):
        """Take up the head, and report it before anything is applied."""
        self.engine.sync()
        self.engine.attend()
        self.sync.step()

    def work(self, seconds=5):
        for _ in range(seconds):
            while ticket := self.engine.queue.take():
                self.engine.work(ticket)
                self.engine.render()
            self.sync.step()
            self.clock.advance(1)

    def cycle(self, seconds=5):
        self.fetch()
        self.work(seconds)
        self.plans.step()


@pytest.fixture
def start(moto, tmp_path):
    """Starts an agent on a fake's repository, in the place of any earlier one."""
    agents = []

    def start(fake, **options):
        if agents:
            agents.pop().store.close()
        agents.append(Agent(fake, tmp_path, **options))
        return agents[0]

    yield start
    for agent in agents:
        agent.store.close()
