"""What each command prints, and its exit status."""

import json
import os
import re
import subprocess
import sys

import pytest
import typer
import yaml

from tests.support.manifests import aws, bucket, cloud_sql, policy_text, topic
from tests.support.shared import ROOT
from trueup.catalog import Catalog
from trueup.cli.main import app
from trueup.manifests.parsing import documents
from trueup.manifests.plain import plain
from trueup.manifests.problems import Report
from trueup.reference import markdown

FLOATING = """\
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata: {name: s3}
spec: {package: a/provider-aws-s3:v1}
"""


def test_every_flag_has_a_variable():
    for command in typer.main.get_command(app).commands.values():
        for option in (it for it in command.params if it.opts[0].startswith("--")):
            assert option.envvar == "TRUEUP_" + option.opts[0][2:].upper().replace("-", "_")


def test_help_lists_every_command_and_every_flag_under_a_heading(trueup):
    overview = trueup("--help").out
    assert "\nInspect:\n  get " in overview
    for name, command in typer.main.get_command(app).commands.items():
        assert f"\n  {name} " in overview
        listed = re.findall(r"(?m)^  (?:-\w, )*(--[\w-]+)", trueup(name, "--help").out)
        assert sorted(listed) == sorted(["--help", *(it.opts[0] for it in command.params if it.envvar)])


@pytest.mark.parametrize(
    "arguments",
    [
        "run --owner a",
        "run --repo a --dir b",
        "run --dir . --interval 10",
        "run --dir . --listen 8080",
        "plan --branch main",
        "get managed -o xml",
        "get managed -l a=(b)",
        "describe bucket",
        "get bucket \udcff",
        "history --limit 99999999999999999999",
        "nonsense",
    ],
)
def test_wrong_usage_exits_with_2(trueup, arguments):
    assert trueup(*arguments.split()).status == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("get managed", "there is no state"),
        ("validate /no/such/folder", "/no/such/folder"),
        ("plan --repo /no/such/repository", "/no/such/repository"),
        ("explain bukket", "did you mean 'Bucket'"),
        ("explain queue.nmae", "did you mean 'name'"),
        ("history --state mysql://127.0.0.1/state", "a URL that begins with postgresql://"),
    ],
)
def test_a_mistake_is_explained(trueup, arguments, cause):
    outcome = trueup(*arguments.split())
    assert (outcome.status, cause in outcome.err) == (1, True), outcome.err


def test_validate_prints_each_problem_where_an_editor_can_find_it(trueup, monkeypatch):
    trueup.repo.commit({"infra/p.yaml": FLOATING, "infra/a.yaml": bucket("logs")})
    monkeypatch.chdir(trueup.repo.path)
    lenient, strict = trueup("validate", "infra"), trueup("validate", "infra", "--strict")
    assert (lenient.status, strict.status) == (0, 1)
    assert lenient.out.startswith("infra/p.yaml:4:8: warning: Provider/s3 has the floating tag :v1")

    trueup.repo.commit({"infra/p.yaml": None, "infra/a.yaml": bucket("logs", {"tag": 1})})
    outcome = trueup("validate")
    assert (outcome.status, outcome.out) == (
        1,
        "infra/a.yaml:9:5: unknown field spec.forProvider.tag; did you mean 'tags'?\n",
    )


def test_offline_commands_import_no_cloud_sdk(trueup, moto):
    trueup.push({"a.yaml": bucket("logs")})
    commands = [["validate", str(ROOT / "sample-repo")], ["kinds"], ["get", "managed", "-o", "json"]]
    script = f"""
import sys
from trueup.cli.main import app
assert not any(app(arguments, standalone_mode=False) for arguments in {commands!r})
assert not [it for it in sys.modules if it.startswith(("boto", "google.cloud.", "google.auth", "alembic"))]
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | trueup.variables)


def test_a_command_on_sqlite_into_a_pipe_imports_nothing_for_servers_or_terminals(trueup, moto):
    trueup.repo.commit({"a.yaml": bucket("logs")})
    source = ["--repo", trueup.repo.url, "--owner", trueup.owner]
    commands = [["--help"], ["run", "--once", *source], ["plan", *source], ["get", "managed"]]
    script = f"""
import sys
from trueup.cli.main import app
assert not any(app(arguments, standalone_mode=False) for arguments in {commands!r})
slow = {{"alembic", "prometheus_client", "rich", "sqlalchemy", "uvicorn"}} & sys.modules.keys()
assert not slow, slow
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | trueup.variables)


def test_a_table_imports_no_yaml(trueup, moto):
    trueup.push({"a.yaml": bucket("logs")})
    script = """
import sys
from trueup.cli.main import app
assert not app(["get", "managed"], standalone_mode=False)
assert "yaml" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | trueup.variables)


@pytest.mark.parametrize("many", [0, 1])
def test_what_get_prints_reads_back_as_it_was_meant(trueup, moto, monkeypatch, many):
    monkeypatch.setattr("trueup.cli.get._MANY", many)
    labels = {"a": "y", "b": "1e3", "c": "0o17", "d": "2026-01-01"}
    notes = {"title": "Launch 🚀", "lines": "one\n two \n\n", "signs": "é 日本 🚀 \x1b \x7f \x85"}
    trueup.push({"a.yaml": topic("a", labels=labels, annotations=notes)})
    as_json, as_yaml = (trueup("get", "managed", "-o", it).out for it in ("json", "yaml"))
    assert (as_json + as_yaml).replace("\n", "").isprintable()
    assert "..." not in as_yaml and ("Launch 🚀" in as_yaml) == bool(many)

    # By Kubernetes' rules, in which a bare y is true.
    (document,) = documents("out.yaml", as_yaml, Report())
    (item,) = plain(document)["items"]
    assert [item] == json.loads(as_json)["items"]
    assert item["metadata"]["labels"] == labels and item["metadata"]["annotations"].items() >= notes.items()


def test_a_plan_has_the_promised_shape_and_writes_nothing_anywhere(trueup, moto):
    trueup.push({"a.yaml": bucket("logs", {"tags": {"team": "web"}}) + topic("same")})
    assert trueup("plan", "--repo", trueup.repo.url, "--exit-code").status == 0
    commit = trueup.repo.commit({"a.yaml": bucket("logs", {"tags": {"team": "data"}}) + topic("same")})
    history = trueup.history()

    plan = trueup.plan()
    assert (plan["commit"], plan["hold"]) == (commit, None)
    (change,) = plan["changes"]
    assert (
        change.items()
        >= {
            "action": "update",
            "apiVersion": "s3.aws.upbound.io/v1beta1",
            "kind": "Bucket",
            "namespace": None,
            "name": "logs",
            "fields": [{"path": "tags.team", "from": "web", "to": "data"}],
            "reason": "changed in Git",
        }.items()
    )
    assert trueup("plan", "--repo", trueup.repo.url, "--exit-code").status == 3
    assert trueup.history() == history
    assert not trueup.secrets.exists()


def test_a_plan_reads_dangerous_first(trueup, moto, gcp):
    def reader(action):
        return aws("iam", "Policy", "reader", {"policy": policy_text(Action=action, Resource="*")})

    trueup.push(
        {"a.yaml": cloud_sql("orders", deletionPolicy="Delete") + topic("old") + reader("s3:GetObject")}
    )
    trueup.repo.commit({"a.yaml": bucket("new", {"tags": {"note": "[red]\x1b[2J"}}) + reader("s3:*")})

    text = trueup("plan", "--repo", trueup.repo.url).out
    hold = trueup.plan()["hold"]["id"]
    assert text == (
        f"""\
Delete, held for approval
  - DatabaseInstance/orders  sql.gcp  removed from Git, and its manifest asked for deletion
      warning: its data is destroyed

Orphan (stays in the cloud)
  / Topic/old  sns.aws  removed from Git, and kept in the cloud: its manifest did not ask for deletion

Update
  ~ Policy/reader  iam.aws  changed in Git
      policy:
           "Statement": [
             {{
        -      "Action": "s3:GetObject",
        +      "Action": "s3:*",
               "Effect": "Allow",
               "Resource": "*"

Create
  + Bucket/new  s3.aws  added in Git
      region: "eu-west-1"
      tags.note: "[red]\\u001b[2J"

Hold {hold}: destroys the data in DatabaseInstance/orders
  The rest applies. To go on, \
run `trueup approve {hold}`, or push a commit with the trailer `Trueup-Approve: {hold}`.

Plan: 1 to delete, 1 to orphan, 1 to update, 1 to create; 0 resources unchanged.
"""
    )


@pytest.mark.parametrize("source", ["--repo", "--dir"])
def test_without_state_removals_are_judged_against_the_base(trueup, moto, tmp_path, source):
    same = bucket("logs", {"tags": {"a": "1"}})
    trueup.push({"a.yaml": same, "b.yaml": topic("goes", deletionPolicy="Delete") + topic("stays")})
    trueup.repo.commit({"b.yaml": None})
    tags = moto.client("s3").get_bucket_tagging(Bucket="logs")["TagSet"]
    moto.client("s3").put_bucket_tagging(
        Bucket="logs", Tagging={"TagSet": [it for it in tags if it["Key"] != "a"]}
    )
    plan = ("plan", source, trueup.repo.path, "--state", tmp_path / "none", "-o", "json")

    changes = trueup(*plan, "--base", "HEAD~1").json["changes"]
    assert [(it["action"], it["name"]) for it in changes] == [
        ("delete", "goes"),
        ("orphan", "stays"),
        ("update", "logs"),
    ]
    assert changes[2]["reason"] == "drift"
    assert "removals are not shown" in str(trueup(*plan).json["notes"])
    assert not (tmp_path / "none").exists()


def test_a_plan_rides_out_throttling(trueup, moto):
    trueup.repo.commit({"a.yaml": topic("events")})
    moto.fail("sns:GetTopicAttributes", 400, "Throttling", times=2)
    assert trueup.actions() == {"events": "create"}


def test_get_and_describe(trueup, moto):
    web = bucket("logs", labels={"team": "web"})
    trueup.push(
        {
            "a.yaml": web + topic("events", namespace="shop") + topic("news", namespace="blog"),
            "p.yaml": FLOATING,
        }
    )

    assert trueup("get", "managed").out.splitlines()[1].split()[:5] == [
        "-",
        "bucket.s3.aws/logs",
        "True",
        "True",
        "logs",
    ]
    assert [it["metadata"]["name"] for it in trueup.get("topics", "-n", "shop")] == ["events"]
    assert [it["metadata"]["name"] for it in trueup.get("managed", "-l", "team=web")] == ["logs"]
    assert len(trueup.get("managed", "-l", "team!=web")) == 2
    assert (trueup.names("providers"), trueup.names("claims"), trueup.names("queue")) == (["s3"], [], [])
    assert "orphan" in trueup("get", "bucket.s3", "logs", "-o", "wide").out
    assert (trueup("get", "bucket/nope").status, trueup("get", "bukets").status) == (1, 2)

    (item,) = yaml.safe_load(trueup("get", "bucket/logs", "-o", "yaml").out)["items"]
    assert item["status"]["atProvider"]["arn"] == "arn:aws:s3:::logs"
    assert item["metadata"]["annotations"] == {"crossplane.io/external-name": "logs"}
    assert [(it["type"], it["status"], it["reason"]) for it in item["status"]["conditions"]] == [
        ("Ready", "True", "Available"),
        ("Synced", "True", "ReconcileSuccess"),
    ]

    described = trueup("describe", "bucket/logs").out
    assert all(text in described for text in ("a.yaml:2", "it is orphaned", "Created", "arn:aws:s3:::logs"))
    assert "+ Bucket/logs" in trueup("history").out


def test_explain_and_kinds(trueup):
    assert len(trueup("kinds", "-o", "json").json["items"]) == len(list(Catalog.installed()))
    text = trueup("explain", "instance.rds.spec.forProvider.engine").out
    assert "immutable" in text
    assert "instanceClass" not in text


def test_the_kind_reference_is_up_to_date():
    expected = "\n".join(markdown(Catalog.installed())).rstrip() + "\n"
    assert (ROOT / "docs/kinds.md").read_text() == expected, "run `make docs`"
