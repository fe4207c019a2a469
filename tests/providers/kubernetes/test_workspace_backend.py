"""The backend that provider-terraform's users nearly all have: a state in a Secret of the cluster."""

import pytest

from tests.support.workspaces import config, thing, workspace

pytestmark = pytest.mark.slow


def test_workspaces_that_share_a_new_backend_do_not_fail_on_each_others_lock(trueup, kube, tofu):
    trueup.put_secret("default/cluster/kubeconfig", kube.kubeconfig("applier"))
    login = {"filename": "login", "source": "Secret", "secretRef": {"name": "cluster", "key": "kubeconfig"}}
    setup = config(
        configuration='terraform {\n backend "kubernetes" {}\n}',
        backendFile=f'secret_suffix = "shared"\nnamespace = "{kube.namespace}"\nconfig_path = "login"\n',
        credentials=[login],
    )
    trueup.repo.commit({"tofu.json": setup, **{f"{it}.yaml": workspace(thing("a"), it) for it in "abcd"}})

    assert trueup.actions() == dict.fromkeys(["bystander", *"abcd"], "create")
