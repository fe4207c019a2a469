"""Safety rule 4 (scenarios 2, 19 and 20): risky steps are held, and an approval fits one set."""

import pytest

from tests.support.manifests import aws, bucket, cloud_sql, rds, topic
from tests.support.trueup import eventually

STAYS = {"stays.yaml": topic("stays")}


@pytest.fixture(autouse=True, params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def either_store(request, trueup):
    if request.param == "postgresql":
        trueup.use(request.getfixturevalue("database"))


def topics(number):
    return {f"{n}.yaml": topic(f"topic-{n}", deletionPolicy="Delete") for n in range(number)}


def left(moto):
    return len(moto.client("sns").list_topics()["Topics"])


@pytest.mark.parametrize("keep", [0, 1], ids=["the tree is emptied", "one file is left"])
def test_forty_deletions_are_held_with_the_count_and_the_way_on(trueup, moto, keep):
    files = topics(40)
    trueup.push(files)
    trueup.repo.commit(dict.fromkeys(list(files)[keep:]))

    hold = trueup.plan()["hold"]
    out = trueup.once(status=3).out
    assert f"{40 - keep} deletions at once" in out
    assert f"trueup approve {hold['id']}" in out
    assert f"Trueup-Approve: {hold['id']}" in out
    assert trueup("approve", "0123456789ab").status == 1
    trueup.once(status=3)
    assert left(moto) == 40

    assert trueup("approve", hold["id"]).status == 0
    trueup.once()
    assert left(moto) == keep


def test_five_deletions_go_through_unless_the_limit_is_lower(trueup, moto):
    trueup.push(topics(5) | STAYS)
    trueup.repo.commit(dict.fromkeys(topics(5)))
    assert trueup.plan("--max-deletes=4")["hold"]
    trueup.once()
    assert left(moto) == 1


def test_the_last_resource_is_held(trueup, moto):
    trueup.push(topics(1))
    assert "no managed resource would be left" in trueup.push({"0.yaml": None}, status=3).out


def test_restoring_one_manifest_frees_no_other_and_the_old_id_no_longer_fits(trueup, moto):
    files = topics(6)
    trueup.push(files | STAYS)
    trueup.push(dict.fromkeys(files), status=3)
    first = trueup.plan()["hold"]["id"]

    trueup.push({"0.yaml": files["0.yaml"]}, status=3)
    assert len(trueup.get("holds")) == 5
    assert trueup("approve", first).status == 1
    trueup.push({}, f"approve\n\nTrueup-Approve: {first}", status=3)
    assert left(moto) == 7

    trueup.approve()
    trueup.once()
    assert left(moto) == 2


def test_a_crash_does_not_spend_an_approval(trueup, moto):
    trueup.push(topics(40) | STAYS)
    trueup.push(dict.fromkeys(topics(40)), status=3)
    trueup.approve()
    moto.fail("sns:DeleteTopic", 500, "InternalError", times=float("inf"), after=3)

    agent = trueup.start()
    eventually(lambda: left(moto) == 38)
    agent.kill()
    agent.wait()
    moto.recover()

    trueup.once()
    assert left(moto) == 1


def test_a_data_deletion_holds_the_syncs_others_while_the_rest_applies(trueup, moto):
    trueup.push({"db.yaml": rds("orders", deletionPolicy="Delete"), **topics(1)})
    moto.forget()
    out = trueup.push({"db.yaml": None, "0.yaml": None, **STAYS}, status=3).out
    assert "destroys the data in Instance/orders" in out
    assert moto.writes == ["sns:CreateTopic"]


def test_the_trailer_from_a_plan_approves_the_commit_that_it_planned(trueup, gcp, moto):
    trueup.push({"db.yaml": cloud_sql("orders", deletionPolicy="Delete"), **STAYS})
    trueup.repo.git("checkout", "-b", "proposal")
    trueup.repo.commit({"db.yaml": None})
    hold = trueup.plan()["hold"]["id"]
    trueup.repo.git("checkout", "main")
    trueup.push({"other.yaml": topic("meanwhile")})

    trueup.repo.git("merge", "--no-ff", "proposal", "-m", f"Drop orders\n\nTrueup-Approve: {hold}")
    trueup.once()
    assert gcp.instance("orders") is None


def test_a_running_agent_takes_up_an_approval(trueup, moto):
    trueup.push(topics(1))
    trueup.repo.commit({"0.yaml": None})
    agent = trueup.start("--interval=1h")
    eventually(lambda: trueup.logged("trueup approve"))
    trueup.approve()
    eventually(lambda: left(moto) == 0)
    trueup.stop(agent)


def test_orphan_in_a_later_push_takes_back_an_approved_deletion(trueup, moto):
    trueup.push(topics(1))
    trueup.push({"0.yaml": None}, status=3)
    trueup.approve()
    trueup.repo.commit({"0.yaml": topic("topic-0", deletionPolicy="Orphan")})
    trueup.push({"0.yaml": None})
    assert (left(moto), trueup.names("orphans"), trueup.get("holds")) == (1, ["topic-0"], [])


def test_no_deletion_starts_while_the_head_is_refused(trueup, moto):
    trueup.push(topics(1))
    trueup.push({"0.yaml": None}, status=3)
    trueup.approve()
    trueup.push({**topics(1), "typo.yaml": "kind: ["}, status=1)
    assert left(moto) == 1


def test_a_removal_in_rewritten_history_is_held(trueup, moto):
    trueup.push(topics(1) | STAYS)
    trueup.repo.git("rm", "0.yaml")
    trueup.repo.git("commit", "--amend", "--no-edit")
    assert "cannot be traced" in trueup.once(status=3).out
    assert left(moto) == 2


def test_a_removal_by_another_path_or_from_a_directory_is_held(trueup, moto):
    trueup.push({**topics(1), "other/stays.yaml": topic("stays")})
    trueup.repo.commit({})
    assert "cannot be traced" in trueup.once("--path", "other", status=3).out

    trueup.once()
    (trueup.repo.path / "0.yaml").unlink()
    assert trueup("run", "--once", "--dir", trueup.repo.path).status == 3
    assert left(moto) == 2


def test_stripping_a_setting_from_an_orphan_is_held(trueup, moto):
    fields = {"bucketRef": {"name": "logs"}, "blockPublicAcls": True}
    block = aws("s3", "BucketPublicAccessBlock", "logs", fields, deletionPolicy="Delete")
    trueup.push({"a.yaml": bucket("logs") + block, **STAYS})
    moto.forget()
    assert "from the orphaned Bucket/logs" in trueup.push({"a.yaml": None}, status=3).out
    assert moto.writes == []


def test_a_bucket_with_force_destroy_is_held_and_then_emptied(trueup, moto):
    trueup.push({"a.yaml": bucket("logs", {"forceDestroy": True}, deletionPolicy="Delete"), **STAYS})
    moto.client("s3").put_object(Bucket="logs", Key="file", Body=b"x")
    trueup.push({"a.yaml": None}, status=3)
    trueup.approve()
    trueup.once()
    assert moto.client("s3").list_buckets()["Buckets"] == []


def test_a_database_renamed_aside_is_not_made_anew_and_its_return_ends_the_hold(trueup, moto):
    def rename(old, new):
        moto.client("rds").modify_db_instance(
            DBInstanceIdentifier=old, NewDBInstanceIdentifier=new, ApplyImmediately=True
        )

    trueup.push({"a.yaml": rds("orders")})
    rename("orders", "orders-old")
    moto.forget()

    assert "existed and has vanished" in trueup.once(status=3).out
    assert moto.writes == []
    assert trueup.condition("instance/orders")["status"] == "False"
    assert "trueup approve" in trueup.condition("instance/orders")["message"]

    rename("orders-old", "orders")
    trueup.once()
    assert (moto.writes, trueup.get("holds")) == ([], [])


def test_each_vanishing_needs_an_approval_of_its_own(trueup, gcp):
    trueup.push({"a.yaml": cloud_sql("orders")})
    gcp.call("sql.instances.delete", instance="orders")
    trueup.push({}, f"Recreate\n\nTrueup-Approve: {trueup.plan()['hold']['id']}")
    assert gcp.instance("orders")

    gcp.call("sql.instances.delete", instance="orders")
    trueup.once(status=3)
    assert gcp.instance("orders") is None


def test_one_trailer_releases_two_losses_that_the_agent_has_yet_to_notice(trueup, gcp):
    trueup.push({"a.yaml": cloud_sql("one") + cloud_sql("two")})
    for name in ("one", "two"):
        gcp.call("sql.instances.delete", instance=name)
    trueup.push({}, f"Recreate\n\nTrueup-Approve: {trueup.plan()['hold']['id']}")
    assert all(gcp.instance(name) for name in ("one", "two"))
