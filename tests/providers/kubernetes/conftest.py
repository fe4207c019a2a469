from contextlib import closing

import pytest

from tests.providers.kubernetes.driver import ROUTE_CRD, Kube, config, held


@pytest.fixture
def kube(cluster, trueup, monkeypatch):
    """The repository has a ProviderConfig, and a bystander, without which any deletion would be held."""
    # Only a delay: a deletion waits for as long as a read could miss the create.
    monkeypatch.setattr("trueup.reconcile.deleter.settling_time", lambda kind: 0)
    with closing(Kube(cluster)) as kube:
        kube.install(ROUTE_CRD)
        trueup.put_secret("clusters/default/kubeconfig", kube.kubeconfig("applier"))
        trueup.repo.commit(
            {"config.yaml": config(), "bystander.yaml": held(kube.core("ConfigMap", "bystander"))}
        )
        yield kube


@pytest.fixture
def propose(trueup, kube):
    """A pull request's plan of these files, as it would be posted."""

    def propose(files):
        base = trueup.repo.git("rev-parse", "HEAD")
        trueup.repo.commit(files)
        kube.forget()
        outcome = trueup(
            "plan", "--dir", trueup.repo.path, "--pull-request", "--base", base, "-o", "markdown"
        )
        trueup.repo.git("reset", "--hard", base)
        assert kube.writes == []
        return outcome.out + outcome.err

    return propose
