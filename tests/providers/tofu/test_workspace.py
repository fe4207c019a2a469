"""A Workspace's life, with the real OpenTofu."""

import json
import shutil
import threading

import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from tests.support.compositions import READY, api, claim, copy, patched, patches, template, up
from tests.support.manifests import named, topic
from tests.support.workspaces import config, running, thing, workspace

pytestmark = pytest.mark.slow

PASSWORD = "correct-horse-battery"
RESOURCE_NAME = "gotemplating.fn.crossplane.io/composition-resource-name"


def fields_of(plan):
    (change,) = plan["changes"]
    return {it["path"]: (it["from"], it["to"]) for it in change["fields"]}


def outputs(trueup):
    (item,) = trueup.get("workspace")
    return item["status"]["atProvider"]["outputs"]


def secret_ref(key):
    return {"secretKeyRef": {"name": "given", "key": key}}


def everything_told(trueup, *outcomes):
    state = b"".join(it.read_bytes() for it in trueup.state.glob("*") if it.is_file())
    return "".join(it.out + it.err for it in outcomes) + state.decode(errors="replace")


def test_it_is_planned_applied_and_repaired(trueup, tofu, tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("one")
    module = thing("a", f'{{ size = var.size, seen = file("{outside}") }}') + (
        'variable "size" { type = number }\n'
        'output "sizes" { value = [var.size, terraform.workspace] }\n'
        'output "key" {\n value = sha256(terraform_data.a.id)\n sensitive = true\n}\n'
    )

    def app(size):
        given = {"vars": [{"key": "size", "value": size}]}
        return {
            "app.yaml": workspace(
                module, fields=given, namespace="web", writeConnectionSecretToRef={"name": "out"}
            )
        }

    trueup.repo.commit(app("1"))
    assert fields_of(trueup.plan()) == {
        "resources[terraform_data.a]": (None, "created"),
        "resources[terraform_data.a].input.seen": (None, "one"),
        "resources[terraform_data.a].input.size": (None, 1),
        "outputs.key": (None, "(known once it is applied)"),
        "outputs.sizes": (None, [1, "app"]),
    }
    assert not trueup.secrets.exists()

    trueup.once()
    made = tofu.ids()
    assert outputs(trueup) == {"sizes": [1, "app"]}
    assert trueup.secret("web/out/sizes") == '[1,"app"]'
    assert len(trueup.secret("web/out/key")) == 64

    outside.write_text("two")
    assert trueup.plan()["changes"][0]["reason"] == "drift"
    assert "differs in resources[terraform_data.a].input.seen" in trueup.once("--observe-only").out
    assert tofu.applies == 1
    trueup.once()
    assert tofu.kept()["resources"][0]["instances"][0]["attributes"]["input"]["value"]["seen"] == "two"

    trueup.repo.commit(app("2"))
    plan = trueup.plan()
    assert fields_of(plan)["resources[terraform_data.a].input.size"] == (1, 2)
    assert plan["changes"][0]["reason"] == "changed in Git"
    last = trueup.once()
    assert (outputs(trueup), tofu.ids(), tofu.applies) == ({"sizes": [2, "app"]}, made, 3)
    assert trueup.secret("web/out/key") not in everything_told(trueup, last)
    assert tofu.folders == []


def test_a_folder_is_run_as_the_commit_has_it(trueup, tofu):
    files = {
        "app.yaml": workspace("./tf", fields={"entrypoint": "prod"}, deletionPolicy="Delete"),
        "tf/prod/main.tf": 'module "m" { source = "../common/" }\noutput "said" { value = module.m.said }\n',
        "tf/common/main.tf": thing("a") + 'output "said" { value = file("${path.module}/words.txt") }\n',
        "tf/prod/tests/a.tftest.hcl": 'run "setup" {\n module { source = "./tests/setup" }\n}\n',
        "words.txt": "hello",
    }
    (trueup.repo.path / "tf/common").mkdir(parents=True)
    (trueup.repo.path / "tf/common/words.txt").symlink_to("../../words.txt")
    trueup.push(files | {"config.json": config()})
    assert outputs(trueup) == {"said": "hello"}
    trueup.push({"words.txt": "goodbye"})
    assert outputs(trueup) == {"said": "goodbye"}

    # The folder leaves with the manifest, and the destroy still has it. Nor is it led to another account.
    elsewhere = config(configuration='module "account" { source = "./another" }')
    trueup.repo.commit(dict.fromkeys(files) | {"config.json": elsewhere})
    assert "it destroys module.m.terraform_data.a" in trueup.plan()["changes"][0]["warnings"]
    out = trueup.once(status=3).out
    assert "destroys the data in Workspace/app" in out
    assert tofu.applies == 2
    trueup.approve()
    trueup.once()
    assert (tofu.applies, tofu.file().exists(), trueup.get("managed")) == (3, False, [])


def test_variables_come_from_everywhere_and_no_secret_is_told(trueup, tofu, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUEUP_FORGE_TOKEN", "")
    monkeypatch.setenv("TRUEUP_GIT_TOKEN", "our-own-token")
    monkeypatch.setenv("PGPASSWORD", "our-own-password")
    trueup.put_secret("default/given/file", f'a = "file"\nb = "file"\nc = "{PASSWORD}"')
    trueup.put_secret("default/given/env", "from-the-environment")
    trueup.put_secret("default/given/login", "the-login-of-the-config")
    module = "".join(f'variable "{it}" {{}}\n' for it in "abcd") + (
        'output "all" {\n value = [var.a, var.b, var.c, var.d, local.more, file("login")]\n'
        " sensitive = true\n}\n"
        'output "careless" { value = "postgres://me:${var.c}@db" }\n'
        + thing("a", "base64encode(var.c)", running(f"env > {tmp_path}/env"))
    )
    given = {
        "vars": [{"key": "a", "value": "it's $a `var`"}],
        "varmap": {"a": "map", "b": {"deep": [1, True]}},
        "varFiles": [{"source": "SecretKey", **secret_ref("file")}],
        "env": [{"name": "TF_VAR_d", **secret_ref("env")}, {"name": "PLAIN", "value": "yes"}],
    }
    login = {"filename": "login", "source": "Secret", "secretRef": {"name": "given", "key": "login"}}
    trueup.repo.commit(
        {
            "app.yaml": workspace(module, fields=given, writeConnectionSecretToRef={"name": "out"}),
            "config.json": config(configuration='locals { more = "config" }', credentials=[login]),
        }
    )
    plan, run = trueup("plan", "--repo", trueup.repo.url), trueup.once()

    assert json.loads(trueup.secret("default/out/all")) == [
        *("it's $a `var`", {"deep": [1, True]}, PASSWORD),
        *("from-the-environment", "config", "the-login-of-the-config"),
    ]
    assert outputs(trueup) == {"careless": "(secret)"}
    assert "resources[terraform_data.a].input: (new secret)" in plan.out
    told = everything_told(trueup, plan, run) + "".join(tofu.calls)
    for secret in (PASSWORD, "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5", "from-the-environment", "the-login-of"):
        assert secret not in told
    environment = (tmp_path / "env").read_text()
    assert "PLAIN=yes" in environment and "our-own" not in environment and "TRUEUP_" not in environment


def test_neither_a_sensitive_value_nor_its_unmarked_copy_is_shown_as_it_changes(trueup, tofu):
    """`terraform_data` copies its input to its output, and the copy is not marked."""
    module = 'variable "word" { sensitive = true }\n' + thing(
        "a", "{ key = base64encode(var.word), size = 1 }"
    )
    module += thing("b", "terraform_data.a.output")
    trueup.put_secret("default/given/env", PASSWORD)
    trueup.push(
        {"app.yaml": workspace(module, fields={"env": [{"name": "TF_VAR_word", **secret_ref("env")}]})}
    )

    trueup.put_secret("default/given/env", "another-password")
    assert fields_of(trueup.plan()) == {
        "resources[terraform_data.a].input.key": ("(secret)", "(new secret)"),
        "resources[terraform_data.a].output": ("(secret)", "(known once it is applied)"),
        "resources[terraform_data.b].input": ("(secret)", "(known once it is applied)"),
        "resources[terraform_data.b].output": ("(secret)", "(known once it is applied)"),
    }


def test_a_failed_apply_keeps_what_it_made_and_hides_the_secret(trueup, tofu, tmp_path):
    trueup.put_secret("default/given/env", PASSWORD)
    fails = running(f"echo $WORD; test -e {tmp_path}/mended")
    module = thing("a") + thing("b", "terraform_data.a.id", fails)
    run = trueup.push(
        {"app.yaml": workspace(module, fields={"env": [{"name": "WORD", **secret_ref("env")}]})}, status=1
    )

    assert "tofu apply failed: main.tf:7: terraform_data.b: local-exec provisioner error" in run.out
    assert "Output: (secret)" in run.out and PASSWORD not in everything_told(trueup, run)
    assert trueup.condition("workspace", "Ready")["status"] == "False"
    first = tofu.ids()["a"]

    (tmp_path / "mended").touch()
    assert "replaces terraform_data.b" in trueup.once(status=3).out
    trueup.approve()
    trueup.once()
    assert tofu.ids()["a"] == first


def test_what_cannot_be_run_is_refused_with_its_cause(trueup, tofu):
    calls = 'module "m" {{ source = "{}" }}'.format
    down = 'terraform {\n backend "http" {\n address = "http://127.0.0.1:9"\n retry_max = 0\n}\n}'
    key = f'key_provider "pbkdf2" "k" {{ passphrase = "{PASSWORD}" }}'
    cases = {
        "down": (down, "connection refused"),
        "encrypted": (f"terraform {{\n encryption {{\n {key}\n}}\n}}", "a state that a backend has already"),
        "remote": (calls("git::http://127.0.0.1:9/m.git"), "the module m has a remote source"),
        "outside": (calls("../m"), "the module m lies outside the Workspace's folder"),
        "plugin": ('resource "random_id" "a" {}', "providers come only from --plugin-dir"),
        "local": ('terraform {\n backend "local" {}\n}', "would be lost with the run's folder"),
        "broken": ("resource {", "main.tf:1: Unclosed configuration block"),
        "unset": ('variable "v" {}', "No value for required variable"),
        "empty": ("./docs", "the folder docs has no .tf file"),
    }
    files = {f"{name}.yaml": workspace(module, name) for name, (module, _) in cases.items()}
    files["secret.yaml"] = workspace(thing("a"), "secret", {"env": [{"name": "A", **secret_ref("none")}]})
    trueup.put_secret("default/given/file", f"v = {PASSWORD}(1)\n{PASSWORD} {{}}")
    files["file.yaml"] = workspace(
        'variable "v" {}', "file", {"varFiles": [{"source": "SecretKey", **secret_ref("file")}]}
    )
    trueup.repo.commit(files | {"docs/README.md": ""})

    reasons = {it["name"]: it["reason"] for it in trueup.plan()["changes"]}
    for name, (_, cause) in cases.items():
        assert cause in reasons[name]
    assert "env[0].secretKeyRef needs the secret default/given/none" in reasons["secret"]
    assert "varFiles-0.tfvars:" in reasons["file"] and "horse" not in reasons["file"]
    assert tofu.folders == []


def test_more_of_them_than_are_planned_at_once_all_get_their_turn(trueup, tofu):
    trueup.push({f"{number}.yaml": workspace(thing("a"), f"app-{number}") for number in range(6)})
    assert (tofu.applies, tofu.folders) == (6, [])


def test_a_composition_passes_its_outputs_on(trueup, tofu, moto):
    module = 'variable "word" {}\noutput "title" { value = upper(var.word) }\n'
    first = workspace(module, fields={"vars": [{"key": "word"}]})
    required = {"policy": {"fromFieldPath": "Required"}}
    resources = patches(
        patched(
            "module",
            first,
            copy("spec.title", "spec.forProvider.vars[0].value"),
            up("status.atProvider.outputs.title", "status.title"),
        ),
        patched("topic", topic("t"), copy("status.title", "spec.forProvider.displayName", **required)),
    )
    trueup.repo.commit({**api(resources, READY), "shop.yaml": claim("shop", title="orders")})
    assert "create" in trueup.actions().values()
    trueup.once()

    sns = moto.client("sns")
    (made,) = sns.list_topics()["Topics"]
    assert sns.get_topic_attributes(TopicArn=made["TopicArn"])["Attributes"]["DisplayName"] == "ORDERS"


def test_the_placeholder_for_an_output_is_not_passed_on_as_its_value(trueup, tofu, moto):
    trueup.put_secret("default/given/env", PASSWORD)
    given = {"env": [{"name": "TF_VAR_w", **secret_ref("env")}]}
    first = workspace('variable "w" {}\noutput "title" { value = "the ${var.w}" }', fields=given)
    required = {"policy": {"fromFieldPath": "Required"}}
    resources = patches(
        patched("module", first, up("status.atProvider.outputs.title", "status.title")),
        patched("topic", topic("t"), copy("status.title", "spec.forProvider.displayName", **required)),
    )
    out = trueup.push({**api(resources, READY), "shop.yaml": claim("shop")}, status=1).out
    assert "it reads a secret from a status" in out
    assert moto.writes == []


def test_a_secret_that_a_composition_passes_between_two_stays_hidden(trueup, tofu):
    makes = 'output "word" {\n value = join("-", ["correct", "horse", "battery"])\n sensitive = true\n}'
    takes = 'variable "w" {}\nvariable "plain" {}\noutput "size" { value = length(var.w) }\n' + thing(
        "a", "upper(var.w)"
    )
    given = {"vars": [{"key": "w", "value": "WORD"}, {"key": "plain", "value": "shown"}]}
    first, second = (
        workspace(
            module, name, fields, annotations={RESOURCE_NAME: name}, writeConnectionSecretToRef={"name": name}
        )
        for name, module, fields in (("makes", makes, {}), ("takes", takes, given))
    )
    word = '{{ $word := dig "makes" "connectionDetails" "word" "" $seen }}\n'
    second = "{{ if $word }}\n" + second.replace("WORD", "'{{ $word | b64dec }}'") + "{{ end }}"
    run = trueup.push({**api(template(word, first, second), READY), "shop.yaml": claim("shop")})

    assert trueup.secret("default/takes/size") == str(len(PASSWORD))
    assert PASSWORD.upper() in json.dumps(tofu.kept(name="takes"))
    told = everything_told(trueup, run, trueup("history")) + "".join(tofu.calls)
    assert PASSWORD not in told.lower()
    assert trueup.plan()["changes"] == []


def test_a_backend_of_its_own_keeps_the_state(trueup, tofu, moto):
    s3 = moto.client("s3", "us-east-1")
    s3.create_bucket(Bucket="states")
    skips = ("credentials_validation", "metadata_api_check", "requesting_account_id", "s3_checksum")
    backend = 'bucket = "states"\nkey = "k"\nregion = "us-east-1"\nuse_path_style = true\n'
    backend += f'endpoints = {{ s3 = "{moto.url}" }}\n' + "".join(f"skip_{it} = true\n" for it in skips)
    setup = config(configuration='terraform {\n backend "s3" {}\n}', backendFile=backend)
    trueup.repo.commit({"app.yaml": workspace(thing("a")), "config.json": setup})

    assert "resources[terraform_data.a]" in fields_of(trueup.plan())
    assert moto.writes == []
    trueup.once()
    state = s3.get_object(Bucket="states", Key="env:/app/k")["Body"].read()
    assert b"terraform_data" in state and not tofu.file().exists()

    # To another agent, as after Crossplane, it is somebody's state until the manifest names it.
    shutil.rmtree(trueup.state), shutil.rmtree(trueup.secrets)
    assert "already exists and is not marked as ours" in trueup.once(status=1).out
    trueup.push({"app.yaml": workspace(thing("a"), annotations=named("app"))})

    assert "existed and has vanished" in trueup.push({"config.json": config()}, status=3).out
    assert tofu.applies == 1


class HttpBackend:
    def __init__(self):
        self.state, self.is_full = b"", False
        self.server = make_server("127.0.0.1", 0, Request.application(self._serve), threaded=True)
        address = f"http://127.0.0.1:{self.server.port}"
        self.block = f'terraform {{\n backend "http" {{\n address = "{address}"\n retry_max = 0\n}}\n}}\n'

    def _serve(self, request):
        if request.method == "POST" and self.is_full:
            return Response(status=403)
        if request.method == "POST":
            self.state = request.get_data()
        return Response(self.state, status=200 if self.state else 404)


@pytest.fixture
def backend():
    backend = HttpBackend()
    threading.Thread(target=backend.server.serve_forever, args=(0.05,), daemon=True).start()
    yield backend
    backend.server.shutdown()


def test_a_state_is_never_left_behind_for_a_backend(trueup, tofu, backend):
    trueup.push({"app.yaml": workspace(thing("a"))})
    out = trueup.push({"app.yaml": workspace(thing("a") + backend.block)}, status=1).out
    assert "trueup-system/workspace-state.app, and its backend http has none" in out

    backend.state = json.dumps(tofu.kept()).encode()
    trueup.once()
    assert (tofu.applies, tofu.file().exists()) == (1, False)


def test_a_state_that_its_backend_refuses_is_rescued(trueup, tofu, backend):
    trueup.push({"app.yaml": workspace(thing("a") + backend.block)})
    backend.is_full = True
    out = trueup.push({"app.yaml": workspace(thing("a") + thing("b") + backend.block)}, status=1).out
    assert "is in the secret trueup-system/workspace-rescued.app" in out
    assert [it["name"] for it in tofu.kept("rescued")["resources"]] == ["a", "b"]
    assert "may create terraform_data.b a second time" in trueup.once(status=3).out
