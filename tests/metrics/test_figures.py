import json
import math
import re
import subprocess

import pytest
import yaml

from tests.support.manifests import topic
from tests.support.servers import on_path
from tests.support.shared import ROOT
from tests.support.watched import figures, samples_in
from trueup.reconcile.limits import REOPEN_AFTER

MONITORING = ROOT / "deploy/monitoring"
RULES = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((MONITORING / "grafana.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


def test_the_figures_follow_what_happens(watched, moto):
    http = watched.serve()
    moto.fail("sns:CreateTopic", 400, "Throttling")
    watched.push({"a.yaml": topic("a", {"displayName": "A"}), "b.yaml": topic("left")})
    # Until the rate limit has opened again.
    watched.advance(REOPEN_AFTER)
    watched.work(15)
    watched.drift("a")
    watched.push({"b.yaml": None})
    watched.hold()
    expected = {
        "sync_state held": 1,
        "sync_state synced": 0,
        "resources synced": 1,
        "resources held": 1,
        "resource_conditions Ready True": 1,
        "resource_conditions Synced False": 1,
        "drift_repairs_total": 1,
        "held_steps": 1,
        "orphans": 1,
        "failures": 0,
        "commit_lag_seconds": 0,
        "cloud_throttles_total aws sns": 1,
        "cloud_calls_total create ok aws sns": 3,
        "cloud_calls_total create throttled aws sns": 1,
    }
    for _ in range(2):
        assert {name: value for name, value in figures(http).items() if name in expected} == expected
    assert not re.search('doomed|left"', http.get("/metrics").text)

    watched.repo.commit({"c.yaml": topic("c")})
    watched.engine.sync()
    assert figures(http)["queue_depth"] >= 1
    watched.store.close()
    assert figures(http)["state_readable"] == 0
    assert "held_steps" not in figures(http)


@pytest.mark.slow
def test_lag_is_a_commits_and_not_drifts(watched, moto):
    def lag():
        return round(watched.lookout.picture().lag(watched.clock()), -2)

    watched.push({"a.yaml": topic("a", {"displayName": "A"})})
    moto.fail("sns:CreateTopic", 403, "AuthorizationError", math.inf)
    watched.push({"b.yaml": topic("b")})
    watched.advance(1000)
    assert lag() == 1000
    moto.recover()
    watched.work()
    assert lag() == 0

    moto.fail("sns:SetTopicAttributes", 403, "AuthorizationError", math.inf)
    watched.drift("a")
    watched.advance(1000)
    assert (len(watched.lookout.picture().progress.failing), lag()) == (1, 0)

    for kind in ("Topic", "Queue"):
        watched.push({"bad.yaml": f"kind: {kind}"})
        watched.advance(1000)
    assert lag() == 2000


def test_the_rules_the_panels_and_the_manual_name_only_what_is_served(watched):
    watched.push({"a.yaml": topic("a")})
    served = samples_in(watched.serve().get("/metrics").text)
    manual = (ROOT / "docs/operations.md").read_text()
    for query in [*QUERIES, *(rule["expr"] for rule in RULES)]:
        ((name, selector),) = set(re.findall(r"(trueup_\w+)(\{.*?\})?", query))
        labels = [it.labels for it in served if it.name == name]
        assert labels, query
        for label, value in re.findall(r'(\w+)!?="(.*?)"', selector):
            assert value in [it.get(label) for it in labels], query
        grouped = {label for group in re.findall(r"by \((.*?)\)", query) for label in group.split(", ")}
        assert grouped <= {"job", *labels[0]}, query
    assert set(re.findall(r"`(trueup_\w+)", manual)) == {it.name for it in served}
    assert set(re.findall(r"`(Trueup[A-Z]\w+)`", manual)) == {rule["alert"] for rule in RULES}


# Each alert's metric, values at which it is silent, values at which it fires, and the minute to look at.
CASES = {
    "TrueupDown": ("build_info", "1x200", "1x10 stale", 20),
    "TrueupStateUnreadable": ("state_readable", "1x7 0 0 1 1", "0x200", 10),
    "TrueupSourceUnreachable": ("source_reachable", "1x10 0x200", "0x200", 20),
    "TrueupCommitRefused": ("commit_refused", "0x10 1x200", "1x200", 15),
    "TrueupCommitNotApplied": ("commit_lag_seconds", "0x30 0+60x200", "0+60x200", 70),
    "TrueupResourcesFailing": ("failures", "2x10 0 2x200", "2x200", 20),
    "TrueupDataVanished": ("vanished_resources", "0x200", "1x200", 2),
    "TrueupHoldWaiting": ("held_steps", "0x30 3x200", "3x200", 70),
    "TrueupDriftRecurring": ("drift_repairs_total", "0+0.1x200", "0+1x200", 100),
    "TrueupThrottled": ("cloud_throttles_total", "0+60x5 300x200", "0+60x200", 40),
    "TrueupBacklog": ("queue_depth", "5000x20 0x200", "500x200", 40),
}
PER_REPLICA = ("TrueupStateUnreadable", "TrueupBacklog")


def promtool(*arguments, stdin=None):
    done = subprocess.run([on_path("promtool"), *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_each_alert_fires_once_for_two_replicas_and_only_when_it_should(tmp_path):
    tests = []
    for rule in RULES:
        name = rule["alert"]
        metric, calm, alarming, minute = CASES[name]
        places = [{"instance": it} for it in "ab"] if name in PER_REPLICA else [{}]
        alerts = [
            {
                "exp_labels": {"job": "infra", **place, **rule["labels"]},
                "exp_annotations": rule["annotations"],
            }
            for place in places
        ]
        for values, expected in ((calm, []), (alarming, alerts)):
            series = [
                {"series": f'trueup_{metric}{{job="infra",instance="{it}"}}', "values": values} for it in "ab"
            ]
            check = {"alertname": name, "eval_time": f"{minute}m", "exp_alerts": expected}
            tests.append({"interval": "1m", "input_series": series, "alert_rule_test": [check]})
    file = tmp_path / "tests.yaml"
    file.write_text(json.dumps({"rule_files": [str(MONITORING / "alerts.yaml")], "tests": tests}))
    promtool("check", "rules", MONITORING / "alerts.yaml")
    promtool("test", "rules", file)


@pytest.mark.slow
def test_promtool_accepts_the_output_and_the_panels_queries(watched, tmp_path):
    watched.push({"a.yaml": topic("a")})
    promtool("check", "metrics", stdin=watched.serve().get("/metrics").text)
    rules = [
        {"record": f"panel{number}", "expr": query.replace("$__rate_interval", "5m")}
        for number, query in enumerate(QUERIES)
    ]
    (tmp_path / "panels.yaml").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "panels.yaml")
