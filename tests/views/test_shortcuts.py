"""Tables and counts pass over what is settled, and must come out as if they had looked at everything."""

import math
import re
from collections import Counter

import pytest

from tests.support.manifests import aws, bucket, named, topic
from trueup.views.picture import Standing

PAUSED = {"crossplane.io/paused": "true"}
DATA = {"team": "data"}


@pytest.fixture
def varied(watched, moto):
    """One resource in each plight."""
    moto.client("sns").create_topic(Name="foreign")
    kept = {
        "plain.yaml": topic("plain", labels=DATA) + topic("renamed", annotations=named("other")),
        "seen.yaml": topic(
            "seen", {"displayName": "A"}, annotations=named("foreign"), managementPolicies=["Observe"]
        ),
    }
    going = {
        "orphan.yaml": topic("orphan"),
        "doomed.yaml": topic("doomed", labels=DATA, deletionPolicy="Delete"),
    }
    watched.push(kept | going | {"paused.yaml": topic("paused"), "old.yaml": topic("moved")})

    moto.fail("s3:CreateBucket", 403, "AccessDenied", math.inf)
    waiting = aws(
        "s3",
        "BucketVersioning",
        "waiting",
        {"bucketRef": {"name": "denied"}, "versioningConfiguration": [{"status": "Enabled"}]},
    )
    watched.push(
        dict.fromkeys(going)
        | {
            "paused.yaml": topic("paused", annotations=PAUSED),
            "denied.yaml": bucket("denied", labels=DATA) + waiting,
        }
    )
    watched.repo.commit({"pending.yaml": topic("pending")})
    watched.engine.sync()
    return watched


def test_the_counts_are_those_of_the_whole_list(varied):
    picture = varied.lookout.picture()
    standings = Counter(standing for standing, _ in picture.managed)
    assert set(standings) == set(Standing) - {Standing.DELETING}
    assert Counter(picture.counts) == standings
    assert picture.by_condition == {
        "Ready": Counter(it.status.ready.status for _, it in picture.managed),
        "Synced": Counter(it.status.synced.status for _, it in picture.managed),
    }
    assert [it.key.name for it in picture.orphans] == ["orphan"]


@pytest.mark.parametrize(
    ("query", "rows"),
    [("managed", 9), ("topic", 7), ("managed -l team=data", 3), ("topic -l team!=data", 5)],
)
def test_the_plain_table_is_the_one_that_reads_every_manifest(varied, trueup, query, rows):
    def cells(*flags):
        lines = trueup("get", *query.split(), *flags).out.splitlines()
        return [re.split(r"  +", re.sub(r" \d+s\b", " AGE", it)) for it in lines]

    plain = cells()
    assert len(plain) == 1 + rows
    # A wide table needs the manifests, and has a dash where the last cell of a plain one is empty.
    width = len(plain[0])
    assert [[*it, "-"][:width] for it in plain] == [it[:width] for it in cells("-o", "wide")]
