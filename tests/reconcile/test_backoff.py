import math
from contextlib import closing
from random import Random

from tests.support.manifests import topic
from trueup.catalog import Catalog
from trueup.reconcile.engine import Engine, Options
from trueup.secrets.masking import Masker
from trueup.secrets.store import open_store
from trueup.secrets.vault import Vault
from trueup.source.git import GitSource
from trueup.state.database import Database
from trueup.state.store import Store


def test_a_cloud_that_stays_busy_is_a_failure_in_the_end(moto, repo, tmp_path):
    """A mistyped id looks like something that is too new to be seen, but never stops looking so."""
    repo.commit({"a.yaml": topic("events")})
    moto.fail("sns:CreateTopic", 400, "ConcurrentAccess", times=math.inf)
    now, reasons = 0.0, []
    with closing(Store(Database(str(tmp_path / "state"), create=True))) as store:
        store.change_settings(owner="platform")
        engine = Engine(
            store=store,
            source=GitSource(repo.url, branch=None, path="", cache=tmp_path / "git"),
            catalog=Catalog.installed(),
            vault=Vault(open_store(str(tmp_path / "secrets")), Masker()),
            options=Options(once=True),
            clock=lambda: now,
            random=Random(0),
        )
        engine.sync()
        while len(engine.queue):
            now = max(now, engine.queue.next_time())
            engine.work(engine.queue.take())
            reasons += [status.synced.reason for status in store.statuses().values()]

    assert (reasons[0], reasons[-1]) == ("Applying", "ReconcileError")
    assert 120 < now < 900
