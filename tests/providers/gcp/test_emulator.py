"""The emulator refuses what Google refuses. These go over plain HTTP, without the provider."""

import subprocess
import sys

import pytest
import requests

INSTANCES = "/sql/v1beta4/projects/trueup-emulator/instances"
SHOP = f"{INSTANCES}/shop"
BUCKETS = "/storage/v1/b?project=trueup-emulator"
ASSETS = "/storage/v1/b/assets"


@pytest.fixture
def send(gcp):
    gcp.add_instance("shop", dataDiskSizeGb="20")
    gcp.add_bucket("assets")
    with requests.Session() as session:
        session.trust_env = False
        yield lambda verb, path, body=None, headers=None: session.request(
            verb, gcp.url + path, json=body, headers=headers, timeout=30
        )


def refusal(response):
    error = response.json()["error"]
    assert (error["code"], error["message"]) == (response.status_code, error["errors"][0]["message"])
    return response.status_code, error["errors"][0]["reason"]


def settings(**fields):
    return {"settings": fields}


def test_what_is_refused(send):
    new = {"name": "new"} | settings(tier="db-f1-micro")
    invalid = 400, "invalid"
    for verb, path, body, expected in [
        ("GET", f"{INSTANCES}/missing", None, (403, "notAuthorized")),
        ("GET", f"{INSTANCES}/missing/users", None, (403, "notAuthorized")),
        ("GET", f"{INSTANCES}?colour=red", None, invalid),
        ("GET", f"{INSTANCES}?pageToken=nonsense", None, invalid),
        ("POST", INSTANCES, new | {"name": "shop"}, (409, "instanceAlreadyExists")),
        ("POST", INSTANCES, new | {"name": "New"}, invalid),
        ("POST", INSTANCES, new | {"colour": "red"}, invalid),
        ("POST", INSTANCES, new | {"databaseVersion": "ORACLE_9"}, invalid),
        ("POST", INSTANCES, new | {"databaseVersion": 9999}, invalid),
        ("POST", INSTANCES, {"name": "new"}, (400, "required")),
        ("POST", INSTANCES, ["new"], (400, "parseError")),
        ("PATCH", SHOP, settings(settingsVersion="7"), (412, "staleData")),
        ("PATCH", SHOP, settings(dataDiskSizeGb="10"), invalid),
        ("PATCH", SHOP, settings(dataDiskType="PD_HDD"), invalid),
        ("PATCH", SHOP, settings(storageAutoResize="yes"), invalid),
        ("PATCH", SHOP, settings(userLabels={"team": "Shop"}), invalid),
        ("PATCH", SHOP, settings(userLabels={"trueup.dev/owner": "a"}), invalid),
        ("PATCH", SHOP, settings(ipConfiguration={"ipv4Enabled": False}), invalid),
        ("PATCH", SHOP, {"region": "us-east1"}, invalid),
        ("PUT", SHOP, settings(tier="db-f1-micro"), (400, "required")),
        ("POST", f"{SHOP}/databases", {"name": "postgres"}, (409, "alreadyExists")),
        ("PATCH", f"{SHOP}/databases/postgres", {"charset": "LATIN1"}, invalid),
        ("GET", f"{SHOP}/databases/missing", None, (404, "notFound")),
        ("POST", f"{SHOP}/users", {"name": "app"}, invalid),
        ("DELETE", f"{SHOP}/users?name=missing", None, (404, "notFound")),
        ("POST", BUCKETS, {"name": "assets"}, (409, "conflict")),
        ("POST", BUCKETS, {"name": "No"}, invalid),
        ("POST", "/storage/v1/b", {"name": "new"}, (400, "required")),
        ("GET", "/storage/v1/b/missing", None, (404, "notFound")),
        ("PATCH", f"{ASSETS}?ifMetagenerationMatch=7", {}, (412, "conditionNotMet")),
        ("PATCH", ASSETS, {"location": "EU"}, invalid),
        ("PATCH", ASSETS, {"storageClass": "LUKEWARM"}, invalid),
        ("PATCH", ASSETS, {"labels": {"9lives": "x"}}, invalid),
    ]:
        assert refusal(send(verb, path, body)) == expected, (verb, path, body)


def test_an_operation_takes_effect_when_it_ends_and_blocks_others_until_then(gcp, send):
    gcp.hold_operations()
    name = send("PATCH", SHOP, settings(tier="db-g1-small")).json()["name"]
    operation = INSTANCES.replace("instances", f"operations/{name}")

    assert send("GET", operation).json()["status"] == "RUNNING"
    assert send("GET", SHOP).json()["settings"]["tier"] == "db-f1-micro"
    assert refusal(send("POST", f"{SHOP}/databases", {"name": "a"})) == (409, "operationInProgress")

    gcp.finish_operations()
    assert send("GET", operation).json()["status"] == "DONE"
    assert send("GET", SHOP).json()["settings"].items() >= {("tier", "db-g1-small"), ("settingsVersion", "2")}


def test_an_operation_ends_by_itself(gcp, send):
    gcp.cloud.operations.seconds = 0
    send("DELETE", SHOP)

    assert send("GET", SHOP).status_code == 403


def test_a_failed_operation_changes_nothing(gcp, send):
    before = gcp.instance("shop")
    gcp.fail_next_operation()
    send("DELETE", SHOP)
    gcp.finish_operations()

    assert gcp.instance("shop") == before


def test_an_instance_that_is_being_created_is_not_running(gcp, send):
    gcp.hold_operations()
    send("POST", INSTANCES, {"name": "new"} | settings(tier="db-f1-micro"))

    assert "not running" in send("GET", f"{INSTANCES}/new/databases").text


def test_guards_against_deletion(gcp, send):
    gcp.change_instance("shop", settings(deletionProtectionEnabled=True))
    send("POST", "/upload/storage/v1/b/assets/o?uploadType=media&name=logo.png")

    assert send("DELETE", SHOP).status_code == 400
    assert refusal(send("DELETE", ASSETS)) == (409, "conflict")


def test_an_update_resets_what_it_leaves_out(gcp, send):
    gcp.change_instance("shop", settings(userLabels={"team": "shop"}))
    record = send("GET", SHOP).json()
    del record["settings"]["userLabels"]

    assert send("PUT", SHOP, record).ok
    gcp.finish_operations()
    assert "userLabels" not in gcp.instance("shop")["settings"]


def test_no_reply_holds_a_password(gcp, send):
    body = {"name": "new", "rootPassword": "hunter2"} | settings(tier="db-f1-micro")
    replies = [
        send("POST", INSTANCES, body),
        send("POST", f"{SHOP}/users", {"name": "a", "password": "hunter2"}),
    ]
    gcp.finish_operations()
    replies += [send("GET", path) for path in (INSTANCES, f"{INSTANCES}/new/users", f"{SHOP}/users/a")]

    assert all(reply.ok and "hunter2" not in reply.text for reply in replies)


def test_a_page_token_outlives_the_item_before_it(gcp, send):
    gcp.add_bucket("backups")
    first = send("GET", f"{BUCKETS}&maxResults=1").json()
    send("DELETE", ASSETS)
    second = send("GET", f"{BUCKETS}&pageToken={first['nextPageToken']}").json()

    assert [item["name"] for item in first["items"] + second["items"]] == ["assets", "backups"]
    assert "nextPageToken" not in second


def test_only_what_comes_over_http_is_recorded(gcp, send):
    assert gcp.calls == []
    gcp.fail("storage.buckets.delete", 503, "backendError", acts=True)

    send("GET", ASSETS)
    assert send("DELETE", ASSETS).status_code == 503

    assert gcp.bucket("assets") is None
    assert (len(gcp.calls), gcp.writes) == (2, ["storage.buckets.delete"])
    gcp.forget()
    assert gcp.calls == []


def test_the_command_explains_a_port_that_is_taken(gcp):
    port = gcp.url.rpartition(":")[2]

    done = subprocess.run(
        [sys.executable, "-m", "trueup_gcp.emulator", "--port", port],
        capture_output=True,
        text=True,
        timeout=60,
    )

    assert done.returncode == 1
    assert done.stderr.startswith(f"cannot listen on 127.0.0.1:{port}")


def test_the_project_that_pays_is_named_in_the_query_or_in_a_header(send):
    send("PATCH", ASSETS, {"billing": {"requesterPays": True}})

    assert refusal(send("GET", ASSETS)) == (400, "required")
    assert send("GET", f"{ASSETS}?userProject=shop").status_code == 200
    assert send("GET", ASSETS, headers={"X-Goog-User-Project": "shop"}).status_code == 200
