"""A case's resource under the agent. Every call that it causes is held to what `trueup permissions` lists."""

import time
from contextlib import closing

from tests.support.manifests import manifest, topic
from tests.support.permissions import taken
from trueup.catalog import Catalog
from trueup.permissions import Access, needs
from trueup.reconcile.connections import Connections
from trueup.reconcile.observer import Observer
from trueup.reconcile.preview import before_in
from trueup.sdk import with_path, without_nulls
from trueup.secrets.masking import Masker
from trueup.secrets.store import DirectoryStore
from trueup.secrets.vault import Vault
from trueup.state.database import Database
from trueup.state.store import Store

# Some kinds use a list call only for so many.
A_BATCH = 10


def label(case):
    return f"{'.'.join(case.api_version.split('.')[:2])}/{case.kind}"


class Subject:
    """One case's resource, which Git has asked for and the agent has made."""

    def __init__(self, case, cloud, trueup):
        self.case, self.cloud, self.trueup = case, cloud, trueup
        self.fields = case.fields
        self._read_by_plans = set()
        trueup.begin_long_ago()
        for path, value in case.secrets.items():
            trueup.put_secret(path, value)
        # The bystander keeps the repository from being empty, which would hold any deletion.
        trueup.repo.commit({"needs.yaml": case.needs, "bystander.yaml": topic("bystander")})
        self.commit()

    def commit(self, path=None, value=None, **spec):
        if path:
            self.fields = without_nulls(with_path(self.fields, tuple(path.split(".")), value))
        text = manifest(self.case.api_version, self.case.kind, self.case.name, self.fields, **spec)
        self.trueup.repo.commit({"subject.yaml": text})

    def planned(self):
        """Its change in the plan, which must itself write nothing."""
        self.cloud.forget()
        changes = self.trueup.plan()["changes"]
        assert self.cloud.writes == []
        self._read_by_plans |= taken(self.cloud)
        mine = [it for it in changes if (it["kind"], it["name"]) == (self.case.kind, self.case.name)]
        return mine[0] if mine else None

    def once(self, *flags, status=0):
        """Converge, with the permissions that the commit and the state before it are said to need."""
        records = self._state().ledger
        self.cloud.forget()
        self.trueup.once(*flags, status=status)
        access = Access.READ if "--observe-only" in flags else Access.WRITE
        assert taken(self.cloud) - self._granted(records, access) == set()
        assert self._read_by_plans - self._granted(records, Access.READ) == set()
        self._read_by_plans.clear()

    def sweep(self):
        """Look for drift by list call, as the agent does between commits."""
        state, vault = self._state(), Vault(DirectoryStore(self.trueup.secrets), Masker(), read_only=True)
        observer = Observer(
            catalog=Catalog.installed(),
            connections=Connections(vault, time.time),
            vault=vault,
            clock=time.time,
            owner=self.trueup.owner,
        )
        (key,) = [
            it for it in state.desired.resources if (it.kind, it.name) == (self.case.kind, self.case.name)
        ]
        facts = observer.prepare(key, state.desired, state.ledger, state.outputs)
        self.cloud.forget()
        facts.kind.observe(observer.cloud(facts.manifest.kind_id, None), [facts.resource] * A_BATCH)
        assert taken(self.cloud) - self._granted(state.ledger, Access.READ) == set()

    def look(self):
        return self.case.look(self.cloud)

    def assert_quiet(self, *flags):
        self.once(*flags)
        assert self.cloud.writes == []

    def _state(self):
        with closing(Store(Database(str(self.trueup.state), create=False))) as store:
            return before_in(store)

    def _granted(self, records, access):
        found = needs(Catalog.installed(), self._state().desired, records, access)
        return {permission for need in found for permission in need.permissions}
