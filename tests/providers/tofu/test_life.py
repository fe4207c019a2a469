"""A plugin-backed resource through the real command line, with the toy plugin."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.providers.tofu.toy import SOURCE, box, provider, ticket
from tests.support.trueup import eventually

slow = pytest.mark.slow

PASSWORD = {"passwordSecretRef": {"name": "box", "key": "password"}}
NAMED = "crossplane.io/external-name"


def everything_but_secrets(trueup, *outcomes):
    stored = b"".join(it.read_bytes() for it in trueup.state.glob("*.*") if it.is_file())
    shown = trueup("get", "managed", "-o", "yaml").out + trueup("history").out + json.dumps(trueup.plan())
    return stored.decode(errors="replace") + shown + "".join(it.out + it.err for it in outcomes)


def once_killing_the_plugin(trueup, toy, order, status):
    toy.next_apply(order)
    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(lambda: (eventually(lambda: toy.is_stalled), toy.kill()))
        outcome = trueup.once(status=status)
    killed.result()
    return outcome


def test_create_repair_change_drop_and_block(trueup, toy):
    fields = {
        "shape": "cube",
        "color": "red",
        "lid": {"material": "oak", "hinges": 2},
        "extra": '{"a": [1, "b"]}',
    }
    trueup.push({"box.yaml": box(fields=fields)})
    made = toy.things["crate"]
    assert (made["paint"], made["lid"], made["extra"]) == ("red", fields["lid"], {"a": [1, "b"]})

    # The size is not Git's, and the plugin takes the shape for the same.
    toy.change("crate", paint="blue", size=7, shape="CUBE")
    (change,) = trueup.plan()["changes"]
    assert (change["reason"], change["fields"]) == ("drift", [{"path": "color", "from": "blue", "to": "red"}])
    trueup.once()
    assert toy.things["crate"] == made | {"size": 7, "shape": "CUBE"}

    trueup.push({"box.yaml": box(fields={"size": 3})})
    dropped = {"paint": None, "lid": None, "extra": None}
    assert toy.things["crate"] == made | dropped | {"size": 3, "shape": "CUBE"}

    outcome = trueup.push({"box.yaml": box(fields={"size": 4, "shape": "ball"})}, status=1)
    assert "shape cannot change from CUBE to ball, and nothing is replaced" in outcome.err + outcome.out
    assert toy.writes == ["create", "update", "update"]


def test_a_deletion_is_held_and_needs_its_provider(trueup, toy):
    trueup.push({"box.yaml": box(deletionPolicy="Delete")})

    refused = trueup.push({"box.yaml": None, "provider.yaml": None, "config.yaml": None}, status=1)
    assert "Provider/toy was removed, and deleting toy_box/crate needs it" in refused.err

    held = trueup.push({"provider.yaml": provider(), "config.yaml": toy.config()}, status=3)
    assert "destroys the data in toy_box/crate" in held.err
    assert list(toy.things) == ["crate"]
    trueup.approve()
    trueup.once()
    assert (toy.things, toy.writes) == ({}, ["create", "delete"])
    assert not (trueup.secrets / "trueup-system/memories").exists()


def test_secrets_stay_in_the_secret_store(trueup, toy):
    trueup.put_secret("default/box/password", "first-password")
    trueup.put_secret("default/box/pin", "pin-4711")
    slots = [{"label": "a", "pinSecretRef": {"name": "box", "key": "pin"}}]
    text = box(fields={**PASSWORD, "slots": slots}, writeConnectionSecretToRef={"name": "crate"})
    created = trueup.push({"box.yaml": text})
    made = toy.things["crate"]
    assert (made["password"], made["slots"]) == ("first-password", [{"label": "a", "pin": "pin-4711"}])
    assert trueup.secret("default/crate/attribute.key") == made["key"]

    trueup.put_secret("default/box/password", "second-password")
    toy.next_apply("HTTP 400: {password} does not go with {key}")
    failed = trueup.once(status=1)
    assert "(secret) does not go with (secret)" in failed.err
    trueup.once()
    # The key is told once, so the plugin can have had it only from its state.
    assert toy.things["crate"] == made | {"password": "second-password"}

    seen = everything_but_secrets(trueup, created, failed)
    assert [it for it in ("first-password", "second-password", "pin-4711", made["key"]) if it in seen] == []


def test_an_unanswered_create_that_nothing_can_find_waits_for_a_person(trueup, toy):
    trueup.repo.commit({"ticket.yaml": ticket()})
    outcome = once_killing_the_plugin(trueup, toy, "stall after", status=3)
    assert "a create of toy_ticket/entry went unanswered" in outcome.err
    (made,) = toy.things

    trueup.push({"ticket.yaml": ticket(annotations={NAMED: made})})
    assert (toy.writes, trueup.get("holds")) == (["create"], [])


@slow
def test_an_approval_covers_one_more_create(trueup, toy):
    trueup.repo.commit({"ticket.yaml": ticket()})
    once_killing_the_plugin(trueup, toy, "stall", status=3)
    first = trueup.plan()["hold"]["id"]
    trueup.approve()
    once_killing_the_plugin(trueup, toy, "stall", status=3)
    assert trueup.plan()["hold"]["id"] != first
    trueup.approve()
    trueup.once()
    assert (len(toy.things), toy.writes) == (1, ["create"] * 3)


@slow
def test_a_doubt_outlives_the_state_and_the_manifest(trueup, toy, monkeypatch):
    monkeypatch.setattr("trueup.reconcile.deleter.settling_time", lambda _: 0)
    trueup.repo.commit({"ticket.yaml": ticket(deletionPolicy="Delete")})
    once_killing_the_plugin(trueup, toy, "stall after", status=3)

    trueup.push({"ticket.yaml": None}, status=3)
    trueup.approve()
    assert "whether it exists cannot be told" in trueup.once().err
    assert trueup.names("orphans") == ["entry"]

    shutil.rmtree(trueup.state)
    trueup.push({"ticket.yaml": ticket()}, status=3)
    assert toy.writes == ["create"]


@slow
def test_one_that_has_a_name_is_found_again(trueup, toy):
    trueup.repo.commit({"box.yaml": box(fields={"color": "red"})})
    once_killing_the_plugin(trueup, toy, "stall after", status=0)
    assert (list(toy.things), toy.writes) == (["crate"], ["create"])


@slow
def test_half_a_create_is_finished_by_an_update(trueup, toy):
    toy.next_apply("half")
    trueup.push({"box.yaml": box(fields={"color": "red"})})
    assert (toy.things["crate"]["paint"], toy.writes) == ("red", ["create", "update"])

    toy.next_apply("half")
    trueup.push({"ticket.yaml": ticket()})
    assert trueup.condition("toy_ticket", "Ready")["status"] == "True"
    assert (len(toy.things), toy.writes[2:]) == (2, ["create"])


@slow
def test_a_refused_create_leaves_no_claim_on_what_another_makes(trueup, toy):
    toy.next_apply("HTTP 403: not allowed")
    trueup.push({"box.yaml": box(fields={"color": "red"})}, status=1)
    toy.change("crate", name="crate", paint="green")
    assert "already exists and is not marked as ours" in trueup.once(status=1).err
    assert toy.things["crate"]["paint"] == "green"


@slow
@pytest.mark.parametrize(("error", "status"), [("HTTP 403: no", 1), ("it went wrong", 3)])
def test_only_a_clear_refusal_frees_the_next_create(trueup, toy, error, status):
    toy.next_apply(error)
    trueup.push({"ticket.yaml": ticket()}, status=1)
    trueup.once(status=0 if status == 1 else 3)
    assert len(toy.things) == (status == 1)


@slow
def test_a_failed_read_is_no_absence(trueup, toy):
    trueup.push({"box.yaml": box(), "ticket.yaml": ticket()})
    (toy.cloud / "reads").write_text("HTTP 404: no such route")
    assert trueup.actions() == {"crate": "blocked", "entry": "blocked"}
    trueup.once(status=1)
    assert toy.writes == ["create", "create"]


@slow
def test_after_a_lost_state_it_asks_even_of_what_was_renamed(trueup, toy):
    trueup.push({"ticket.yaml": ticket("before")})
    trueup.push({"ticket.yaml": ticket()})
    (made,) = toy.things
    shutil.rmtree(trueup.state)

    # A state that no run has claimed yet does not hide --owner from a plan.
    trueup.begin_long_ago()
    assert trueup.actions() == {"entry": "blocked"}
    assert f"annotate the manifest `{NAMED}: {made}`" in trueup.once(status=1).err
    trueup.push({"ticket.yaml": ticket(annotations={NAMED: made})})
    assert toy.writes == ["create"]


@slow
def test_an_adoption_resets_no_password_and_keeps_what_git_leaves_out(trueup, toy):
    toy.change("crate", name="crate", paint="green", size=5, lid={"material": "oak", "hinges": 3})
    trueup.put_secret("default/box/password", "our-password")
    trueup.push(
        {"box.yaml": box(fields={**PASSWORD, "lid": {"material": "tin"}}, annotations={NAMED: "crate"})}
    )
    now = toy.things["crate"]
    assert (now["paint"], now["size"], now["password"]) == ("green", 5, None)
    assert now["lid"] == {"material": "tin", "hinges": 3}


@slow
def test_the_plugin_checks_a_manifest_before_any_write(trueup, toy):
    trueup.repo.commit({"box.yaml": box(fields={"size": 11})})
    refusal = "its manifest is refused: forProvider.size: size must be at most 10"
    assert trueup.plan()["changes"][0]["reason"] == refusal
    trueup.push({"box.yaml": box(fields={"size": 10})})
    assert "size must be at most 10" in trueup.push({"box.yaml": box(fields={"size": 12})}, status=1).err
    assert trueup.plan()["changes"][0]["reason"] == refusal
    assert toy.writes == ["create"]


@slow
def test_state_is_upgraded_with_the_plugin_and_never_downgraded(trueup, toy):
    trueup.push({"box.yaml": box(fields={"color": "red"})})
    key = toy.things["crate"]["key"]

    newer = provider(f"{SOURCE}:2.0.0")
    assert "did you mean 'colour'" in trueup.push({"provider.yaml": newer}, status=1).err
    trueup.push({"box.yaml": box(fields={"colour": "red"})})
    assert toy.writes == ["create"]
    trueup.push({"box.yaml": box(fields={"colour": "blue"})})
    assert (toy.things["crate"]["paint"], toy.things["crate"]["key"]) == ("blue", key)

    older = {"provider.yaml": provider(), "box.yaml": box(fields={"color": "blue"})}
    assert "from a later version of the toy plugin" in trueup.push(older, status=1).err


@slow
def test_the_last_good_commit_keeps_its_plugin_and_an_orphan_needs_none(trueup, toy, monkeypatch):
    trueup.push({"box.yaml": box(fields={"color": "red"})})
    toy.change("crate", paint="blue")
    trueup.push({"provider.yaml": None}, status=1)
    assert toy.things["crate"]["paint"] == "red"

    with monkeypatch.context() as without:
        without.delenv("TRUEUP_PLUGIN_DIR")
        trueup.once(status=1)
        assert "it needs the toy plugin: give --plugin-dir" in trueup.condition("toy_box")["message"]

    trueup.push({"box.yaml": None, "config.yaml": None})
    assert trueup.names("orphans") == ["crate"]
    assert "it needs the toy plugin" in trueup("purge", "toy_box/crate", "--yes").err
    trueup.push({"provider.yaml": provider(), "config.yaml": toy.config()})
    assert trueup("purge", "toy_box/crate", "--yes").status == 0
    assert toy.things == {}


@slow
def test_no_worker_waits_and_the_plugin_dies_with_the_agent(trueup, toy, monkeypatch):
    monkeypatch.setenv("TRUEUP_FORGE_SECRET_OF_OURS", "not-for-plugins")
    trueup.put_secret("default/toy/token", "the-token")
    trueup.repo.commit(
        {"config.yaml": toy.config(tokenSecretRef={"name": "toy", "key": "token"}), "box.yaml": box()}
    )
    toy.next_apply("stall after")
    agent = trueup.start()
    eventually(lambda: toy.is_stalled)
    plugin = toy.configured
    assert plugin["token"] == "the-token"
    assert [it for it in plugin["env"] if it.startswith(("TRUEUP_", "AWS_"))] == []

    # The create is in the history once it is an operation, and its worker has gone on.
    eventually(lambda: [it for entry in trueup.history() for it in entry["changes"]])
    agent.kill()
    eventually(lambda: not is_running(plugin["pid"]))
    eventually(lambda: not Path(plugin["env"]["TMPDIR"]).exists())

    toy.change("crate", status="CREATING")
    threading.Timer(1.5, toy.change, ["crate"], {"status": "ready"}).start()
    trueup.once()
    assert trueup.get("toy_box")[0]["status"]["atProvider"]["status"] == "ready"
    assert toy.writes == ["create"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
