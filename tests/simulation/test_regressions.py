"""Faults that were once in the engine, each cut down to its shortest history. The oracle judges these too."""

from contextlib import closing

import pytest

from tests.simulation.cloud import Fault
from tests.simulation.manifests import Usage, bucket, database, network, policy, subnet
from tests.simulation.world import World

KEEP = bucket("keep")
"""So that a removal does not leave Git empty, which is held."""
LOGS = bucket("logs", deletion="Delete")
RENAMED_LOGS = LOGS.but(name="journal", external_name="logs")
MAIN = network("main", deletion="Delete")


def apply(world, *documents, remove=()):
    revision = world.commit(*documents, remove=remove)
    world.settle()
    return revision


def accept(world, *documents, remove=()):
    """The commit is taken, and no worker gets to it."""
    world.commit(*documents, remove=remove)
    world.sync()


# A commit that comes before the last one is applied.


def test_orphaning_in_the_middle_of_a_rename(world):
    apply(world, KEEP, bucket("logs"))
    accept(world, RENAMED_LOGS.but(deletion=None), remove=[LOGS])
    apply(world, remove=[RENAMED_LOGS])

    assert list(world.orphans()) == [("Bucket", "logs")]


def test_a_usage_protects_under_a_name_that_was_not_applied_yet(world):
    apply(world, KEEP, LOGS)
    accept(world, RENAMED_LOGS, Usage("needed", ("Bucket", "journal")), remove=[LOGS])
    apply(world, remove=[RENAMED_LOGS])

    assert world.cloud.writes("delete") == []


def test_a_rename_is_a_move_though_a_change_before_it_was_not_applied(world):
    apply(world, KEEP, MAIN)
    accept(world, MAIN.but(size=2))
    apply(world, MAIN.but(size=2, name="core"), remove=[MAIN])

    assert [action for action, _, _ in world.cloud.writes(kind="Network")] == ["create", "update"]


def test_a_rename_that_could_not_be_read_is_still_a_move_after_an_edit(world):
    core = MAIN.but(name="core")
    apply(world, KEEP, MAIN)
    world.cloud.fail(Fault.TIME_OUT, action="read")
    accept(world, core, remove=[MAIN])
    apply(world, core.but(size=2))

    assert [action for action, _, _ in world.cloud.writes(kind="Network")] == ["create", "update"]


def test_an_orphan_is_found_by_the_name_that_its_marks_still_bear(world):
    main = network("main")
    apply(world, KEEP, main)
    accept(world, main.but(name="core"), remove=[main])
    apply(world, remove=[main.but(name="core")])
    apply(world, main)

    assert len(world.cloud.all("Network")) == 1


def test_an_orphan_that_returns_and_is_renamed_at_once_is_not_made_again(world):
    main = network("main")
    apply(world, KEEP, main)
    apply(world, remove=[main])
    accept(world, main)
    apply(world, main.but(name="core"), remove=[main])

    assert len(world.cloud.all("Network")) == 1


@pytest.mark.parametrize(
    ("deletion", "held"), [("Delete", [("delete", "Bucket", "journal")]), ("Orphan", [])]
)
def test_a_rename_that_could_not_be_read_is_judged_afresh_when_it_leaves(world, deletion, held):
    before_logs = apply(world, KEEP)
    apply(world, LOGS)
    world.cloud.fail(Fault.TIME_OUT, action="read")
    accept(world, RENAMED_LOGS.but(deletion=deletion), remove=[LOGS])
    world.repository.head = before_logs
    world.settle()

    assert world.cloud.writes("delete") == []
    assert world.held() == held


@pytest.mark.parametrize("taken_up", [False, True])
def test_restoring_an_orphan_cancels_its_purge_for_good(world, taken_up):
    logs = bucket("logs")
    apply(world, KEEP, logs)
    apply(world, remove=[logs])
    world.purge("Bucket", "logs")
    if taken_up:
        world.sync()
    accept(world, logs)
    apply(world, remove=[logs])

    assert world.cloud.writes("delete") == []


# An empty database in a full one's place.


def test_renaming_a_held_create_does_not_release_it(world):
    empty = database("empty")
    apply(world, database("orders"))
    apply(world, empty, remove=[database("orders")])
    apply(world, empty.but(name="other", external_name="empty"), remove=[empty])

    assert world.cloud.names() == ["orders"]
    assert world.held() == [("create", "Database", "other")]


def test_a_replacement_is_held_just_after_the_state_is_lost(world):
    apply(world, database("orders"))
    world.lose_state()
    apply(world, database("empty"), remove=[database("orders")])

    assert world.held() == [("create", "Database", "empty")]


# Ownership, duplicates and secrets.


def test_a_strangers_bucket_in_the_place_of_ours_is_left_alone(world):
    apply(world, LOGS, policy("rules", bucket="logs"))
    world.cloud.delete_by_hand("Bucket", "logs")
    world.cloud.make_by_hand("Bucket", "logs", size=7)
    world.cloud.make_by_hand("BucketPolicy", "logs", bucket="logs", size=7)
    before = world.cloud.writes()
    world.settle()

    assert world.cloud.writes() == before
    assert "not marked as ours" in world.status(LOGS).synced.message


@pytest.mark.parametrize("end", ["lost reply", "crash"])
def test_settling_starts_when_a_slow_create_ends(world, end):
    def hang():
        world.now += 25

    world.cloud.lag = 20
    world.meanwhile(hang, "before create")
    if end == "crash":
        world.crash("after create")
    else:
        world.cloud.fail(Fault.LOSE_REPLY, action="create")
    apply(world, MAIN)

    assert len(world.cloud.all("Network")) == 1


def test_a_lost_state_does_not_take_a_lookalike_while_reads_lag(world):
    old = network("old", cidr=MAIN.cidr)
    apply(world, KEEP, old)
    apply(world, remove=[old])
    world.cloud.lag = 20
    world.commit(MAIN)
    world.advance(1)
    world.lose_state()
    world.settle()

    assert world.cloud.writes("update", "Network") == []


def test_a_password_that_a_failed_operation_quotes_is_masked_after_a_restart(world):
    world.cloud.fail(Fault.FAIL_OPERATION)
    world.commit(database("orders"))
    world.advance(1)
    world.restart()
    world.settle()

    assert "the operation failed; its password was (secret)" in [line["event"] for line in world.logs]


def test_a_deletion_that_the_cloud_goes_on_refusing_is_reported_once(world):
    inner = subnet("inner", "main")
    apply(world, KEEP, MAIN, inner)
    world.commit(remove=[MAIN, inner])
    world.advance(3600)

    assert sum(call.action == "delete" for call in world.cloud.calls) > 3
    assert sum("still has subnets" in line["event"] for line in world.logs) == 1


# Approvals and purges that would have reached too far.


@pytest.mark.parametrize("head", [{}, {"typo.yaml": "kind: ["}], ids=["not yet seen", "refused"])
def test_a_purge_yields_to_a_revert(tmp_path, head):
    with closing(World(tmp_path / "state", judged=False)) as world:
        apply(world, KEEP, database("orders"))
        apply(world, remove=[database("orders")])
        world.commit(database("orders"), files=head)
        world.purge("Database", "orders")
        world.engine.attend()
        world.work(10)
        world.settle()

        assert world.cloud.writes("delete") == []


def test_a_purge_that_nobody_took_up_lapses(world):
    apply(world, KEEP, bucket("logs"))
    apply(world, remove=[LOGS])
    world.purge("Bucket", "logs")
    world.now += 86400
    world.restart()
    world.settle()

    assert world.cloud.writes("delete") == []


def test_a_spent_trailer_does_not_fit_the_next_loss(world):
    apply(world, database("orders"))
    world.cloud.delete_by_hand("Database", "orders")
    world.settle()
    spent = world.hold().id
    world.approve()
    world.settle()
    world.commit(message=f"Late\n\nTrueup-Approve: {spent}")
    world.settle()

    world.cloud.delete_by_hand("Database", "orders")
    world.settle()
    assert world.held() == [("create", "Database", "orders")]


@pytest.mark.parametrize("change", ["another removal", "another cloud name"])
def test_an_approved_create_covers_nothing_else(world, change):
    apply(world, KEEP, database("a"), database("c"))
    apply(world, database("b", paused=True), remove=[database("a")])
    world.approve()
    if change == "another removal":
        apply(world, database("b"), remove=[database("c")])
    else:
        apply(world, database("b", external_name="other"))

    assert world.held() == [("create", "Database", "b")]


def test_a_database_that_was_made_and_never_read_counts_as_having_existed(world):
    world.commit(database("orders"))
    world.cloud.fail(Fault.DENY, action="read", skip=1)
    world.advance(10)
    world.cloud.delete_by_hand("Database", "orders")
    world.settle()

    assert world.held() == [("create", "Database", "orders")]


RULES = policy("rules", target="logs", deletion="Delete")


def test_a_bucket_that_a_usage_protects_keeps_its_settings(world):
    apply(world, KEEP, LOGS, RULES, Usage("needed", ("Bucket", "logs")))
    apply(world, remove=[LOGS, RULES])

    assert world.cloud.writes("delete") == []


def test_a_pending_deletion_is_held_once_its_parent_is_orphaned(world):
    apply(world, KEEP, LOGS, RULES)
    accept(world, remove=[LOGS, RULES])
    world.commit(LOGS.but(deletion="Orphan"))
    apply(world, remove=[LOGS])

    assert (world.cloud.writes("delete"), world.held()) == ([], [("delete", "BucketPolicy", "rules")])


def test_a_usage_against_the_order_of_references_is_no_deadlock(world):
    backwards = Usage("odd", ("BucketPolicy", "rules"), ("Bucket", "logs"))
    apply(world, KEEP, LOGS, RULES, backwards)
    apply(world, remove=[LOGS, RULES, backwards])

    assert world.cloud.names() == ["keep"]


def test_consent_that_is_broken_and_mended_before_either_is_applied(world):
    apply(world, KEEP, LOGS)
    accept(world, LOGS.but(deletion="Orphan"))
    accept(world, LOGS)
    apply(world, remove=[LOGS])

    assert world.cloud.writes("delete") == []


def test_an_adoption_that_may_not_mark_is_reported_once(world):
    world.cloud.make_by_hand("Bucket", "logs", size=1)
    apply(world, bucket("logs", external_name="logs", policies=("Observe", "Create")))

    assert [it["event"] for it in world.logs].count("adopted") == 1


def test_a_spell_of_observing_does_not_disown_an_unfinished_create(world):
    world.commit(bucket("logs"))
    world.sync()
    world.work()
    apply(world, bucket("logs", policies=("Observe",)))
    apply(world, bucket("logs"))

    assert world.cloud.get("Bucket", "logs").owner == "us"


def test_deletions_do_not_wait_for_each_other_when_usages_form_a_circle(world):
    site = bucket("site", deletion="Delete")
    ends = ("Bucket", "logs"), ("Bucket", "site")
    leaving = LOGS, site, Usage("one", *ends), Usage("other", *reversed(ends))
    apply(world, KEEP, *leaving)
    apply(world, remove=leaving)

    assert world.cloud.names() == ["keep"]


def test_a_setting_is_not_made_again_on_a_strangers_bucket_in_the_place_of_ours(world):
    apply(world, LOGS, RULES)
    world.cloud.delete_by_hand("Bucket", "logs")
    world.cloud.make_by_hand("Bucket", "logs", size=7)
    world.settle()

    assert world.cloud.names("BucketPolicy") == []


def test_a_setting_waits_until_its_bucket_has_really_been_taken_over(world):
    apply(world, LOGS.but(take_over="them"), RULES)
    world.cloud.delete_by_hand("Bucket", "logs")
    world.cloud.make_by_hand("Bucket", "logs", size=1, tags={"trueup-owner": "them"})
    world.cloud.fail(Fault.DENY, action="update", times=3)
    world.settle(sweeps=6)

    assert world.cloud.writes()[-2:] == [("update", "Bucket", "logs"), ("create", "BucketPolicy", "logs")]


def test_a_setting_can_be_observed_through_its_reference(world):
    watched = RULES.but(policies=("Observe",))
    apply(world, LOGS, RULES)
    apply(world, watched)

    assert (world.store.settings().refused, world.status(watched).ready.status) == ("", True)


def test_an_unmarked_create_that_another_owner_has_had_vouches_for_no_later_bucket(world):
    world.commit(KEEP, bucket("site"))
    world.cloud.fail(Fault.DENY, action="update", times=100)
    world.settle()
    apply(world, remove=[bucket("site")])
    world.cloud.change_by_hand("Bucket", "site", tags={"trueup-owner": "them"})
    (record,) = (it for it in world.store.records() if it.key.name == "site")
    assert record.finishing

    world.purge("Bucket", "site")
    world.settle()

    (record,) = (it for it in world.store.records() if it.key.name == "site")
    assert ("belongs to the owner 'them'" in record.departure.note, record.finishing) == (True, False)


def test_a_slow_answer_that_a_new_bucket_is_absent_does_not_pass_for_its_deletion(world):
    def hang():
        world.now += 25

    apply(world, KEEP)
    world.cloud.lag = 30
    accept(world, LOGS)
    world.work(1)
    assert "logs" in world.cloud.names("Bucket")
    accept(world, remove=[LOGS])
    world.meanwhile(hang, "after read")
    world.settle()

    assert world.cloud.names("Bucket") == ["keep"]
