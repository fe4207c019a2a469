"""The example in the manual, run as a reader would."""

import re
import shlex

import pytest

from tests.composed.test_guide import blocks

pytestmark = pytest.mark.slow


def test_the_route_is_applied_and_its_drift_shown_as_the_guide_has_it(
    trueup, kube, cluster, tmp_path, monkeypatch
):
    (_, route), (_, session), *_ = blocks("kubernetes.md")
    (tmp_path / "reader").mkdir()
    (tmp_path / "reader/route.yaml").write_text(route)
    monkeypatch.chdir(tmp_path / "reader")
    monkeypatch.setenv("KUBECONFIG", str(cluster.admin))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    commands = re.findall(r"^\$ (\w+) (.*)\n((?:(?!\$).*\n)*)", session, re.M)

    for program, command, shown in commands:
        arguments = shlex.split(command)
        printed = trueup(*arguments).out if program == "trueup" else cluster.kubectl(*arguments)
        assert re.fullmatch(re.escape(shown).replace(r"\.\.\.", ".*"), printed, re.S), printed

    assert len(commands) == 3
