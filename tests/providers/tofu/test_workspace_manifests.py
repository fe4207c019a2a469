"""What is known of a Workspace without running it: its fields, its folder, and a pull request's comment."""

from contextlib import closing

import pytest

from tests.providers.kubernetes.driver import body, held
from tests.support.loading import error, resources
from tests.support.workspaces import config, thing, workspace
from trueup.catalog import Catalog
from trueup.compose.loader import Loader
from trueup.source.directory import DirectorySource
from trueup.source.git import GitSource
from trueup_tofu.workspace.hiding import Secrets
from trueup_tofu.workspace.judging import Judged
from trueup_tofu.workspace.keeping import State

SECRET = {"name": "s", "key": "k"}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"source": "Remote", "module": "git::https://example.com/m"}, "remote modules are not downloaded"),
        ({"source": "Remote", "module": "github.com/acme/m"}, "remote modules are not downloaded"),
        ({"source": "Remote", "module": "./a/../../m"}, "leads out of the repository"),
        ({"source": "Remote", "module": "/etc"}, "leads out of the repository"),
        ({"source": "Remote", "module": "./m", "entrypoint": "../n"}, "leads out of the module's folder"),
        ({"source": "Remote"}, "needs `source: Inline`"),
        ({"source": "Flux"}, "no module is fetched from Flux"),
        ({"planArgs": ["-target=a.b"]}, "planArgs: -target is refused"),
        ({"planArgs": ["-destroy"]}, "planArgs: -destroy is refused"),
        ({"planArgs": ["-var-file=../x"]}, "planArgs: -var-file is refused"),
        ({"applyArgs": ["-var-file=x"]}, "has to be in planArgs too"),
        ({"applyArgs": ["-lock=false"]}, "applyArgs: -lock is refused"),
        ({"initArgs": ["-backend-config=/etc/x"]}, "initArgs: -backend-config is refused"),
        ({"initArgs": ["-from-module=x"]}, "initArgs: -from-module is refused"),
        ({"env": [{"name": "TF_CLI_ARGS_apply", "value": "x"}]}, "TF_CLI_ARGS_apply would steer OpenTofu"),
        ({"env": [{"name": "A", "configMapKeyRef": SECRET}]}, "env[0].configMapKeyRef is a Crossplane field"),
        (
            {"env": [{"name": "A", "secretKeyRef": SECRET | {"namespace": "trueup-system"}}]},
            "keeps for itself",
        ),
        ({"varFiles": [{"source": "ConfigMapKey"}]}, "Trueup has no ConfigMaps"),
        ({"vars": [{"key": "a", "value": "1"}, {"key": "a", "value": "2"}]}, "a is given twice"),
        ({"enableTerraformCLILogging": True}, "log may hold secrets"),
        ({"env": [{"name": "A", "secretKeyRef": {"key": "k"}}]}, "env[0].secretKeyRef.name is not valid"),
        ({"marks": {"a": "b"}}, "is set by Trueup"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(fields, message):
    assert message in error(workspace(thing("a"), fields=fields))


def test_nothing_is_only_for_its_first_run():
    assert "initProvider cannot be used" in error(workspace("x", initProvider={"varmap": {"a": 1}}))


def test_a_namespaced_one_keeps_to_its_own_secrets():
    given = {"varFiles": [{"source": "SecretKey", "secretKeyRef": SECRET | {"namespace": "other"}}]}
    assert "must be the resource's own namespace" in error(workspace("x", fields=given, namespace="web"))


@pytest.mark.parametrize(
    ("credentials", "message"),
    [
        ({"filename": "../f", "source": "None"}, "filename must be a plain name"),
        ({"filename": "f", "source": "Secret"}, "give secretRef"),
        ({"filename": "f", "source": "Environment"}, "must be None or Secret"),
    ],
)
def test_credentials_come_only_from_the_secret_store(credentials, message):
    assert message in error(config(credentials=[credentials]))


def test_varmap_keeps_its_types_under_either_spelling():
    values = {"a": [1, {"b": True}], "c": "2"}
    for name in ("varmap", "varMap"):
        assert resources(workspace("x", fields={name: values}))["app"].values["varmap"] == values


@pytest.fixture(params=["git", "directory"])
def source(request, repo, tmp_path):
    from_git = GitSource(repo.url, branch=None, path="infra", cache=tmp_path / "cache")
    with closing(from_git if request.param == "git" else DirectorySource(repo.path, path="infra")) as opened:
        yield opened


@pytest.fixture
def load():
    """With one loader, as the agent has, which keeps what it can from commit to commit."""
    loader = Loader(Catalog.installed())
    return lambda source: loader.load(source.head())


def test_a_change_to_only_its_files_changes_the_manifest(repo, source, load):
    repo.commit({"infra/a.yaml": workspace("./tf"), "tf/main.tf": "1", "tf/.terraform/x": "", "other": "1"})
    first = load(source).desired
    assert source.head() is source.head()
    (manifest,) = first.resources.values()
    assert list(manifest.attachment.files) == ["main.tf"]

    repo.commit({"other": "2"})
    assert load(source).desired.resources == first.resources
    repo.commit({"tf/main.tf": "2"})
    second = load(source).desired
    assert second.resources != first.resources and second.commit != first.commit


def test_a_folder_that_cannot_be_copied_whole_refuses_the_commit(repo, source, load):
    links = {"up": "../../outside", "absolute": "/etc/hostname", "loop": "."}
    for name, target in links.items():
        (repo.path / name).mkdir()
        (repo.path / name / "link").symlink_to(target)
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: value}\n"
    names = (*links, "missing", "large", "infra", "state")
    manifests = {f"infra/{name}.yaml": workspace(f"./{name}", name) for name in names}
    repo.commit(
        manifests
        | {"large/a": "x" * 2**22, "large/b": "x", "state/a.tfstate": "", "infra/secret.yaml": secret}
    )

    assert [it.message.partition(", which ")[2] for it in load(source).errors] == [
        "has the symlink link, which has an absolute target, which counts as out of the tree",
        "holds Secret/s, and a copy of the folder is kept in the state. Move that out of it",
        "holds more than 4 MiB",
        "holds more than 1000 files and folders, or a loop of symlinks",
        "does not exist; give its path from the root of the repository",
        "holds a.tfstate: a state has secrets, and belongs in the secret store or a backend",
        "has the symlink link, which leads out of the tree",
    ]


def test_a_secret_that_an_object_holds_is_not_copied_with_the_folder(repo, source, load):
    secret = held(body("v1", "Secret", "keys", "shop", stringData={"a": "hunter22"}))
    repo.commit({"infra/a.yaml": workspace("./infra/tf"), "infra/tf/keys.yaml": secret})

    (problem,) = load(source).errors
    assert "holds Object/keys, and a copy of the folder is kept in the state" in problem.message


@pytest.mark.parametrize(
    ("type_", "is_drift"),
    [
        *((it, False) for it in ("aws_db_instance", "aws_dynamodb_table", "aws_kms_key", "aws_rds_cluster")),
        *((it, False) for it in ("google_sql_database_instance", "azurerm_key_vault_secret")),
        *((it, True) for it in ("aws_route_table", "aws_instance", "aws_sqs_queue", "aws_db_subnet_group")),
    ],
)
def test_data_that_has_vanished_from_a_module_is_not_mere_drift(type_, is_drift):
    def step(action):
        return {"address": f"{type_}.a", "type": type_, "mode": "managed", "change": {"actions": [action]}}

    plan = {"resource_changes": [step("create")], "resource_drift": [step("delete")]}
    (loss,) = Judged(plan, State.new(), Secrets(), is_veiled=False).losses(frozenset(), "", "")

    assert loss.vanished == is_drift
    assert is_drift or loss.what == f"creates an empty {type_}.a, which existed and has vanished"
