"""The native kinds' contract suite, kept by the real AWS plugin on moto.

One kind at a time takes many minutes, so that is done only with EACH_PLUGIN_KIND=1. Otherwise
test_together.py takes them all through the same steps at once.
"""

import os

import pytest

from tests.contract import test_contract as contract
from tests.contract.subject import Subject, label
from tests.providers.tofu.aws_cases import CASES
from tests.support.plugins import provider_manifest

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_plugins")]

USUAL = ("cloudwatch.aws/MetricAlarm", "cloudwatchlogs.aws/Group")
CHOSEN = [it for it in CASES if label(it) in USUAL or os.environ.get("EACH_PLUGIN_KIND")]


class PluginSubject(Subject):
    """A plugin does not say which permissions it needs, and makes no list calls."""

    def once(self, *flags, status=0):
        self.cloud.forget()
        self.trueup.once(*flags, status=status)

    def planned(self):
        self.cloud.forget()
        changes = self.trueup.plan()["changes"]
        assert self.cloud.writes == []
        return next(
            (it for it in changes if (it["kind"], it["name"]) == (self.case.kind, self.case.name)), None
        )

    def sweep(self):
        assert self.planned() is None


@pytest.fixture(params=CHOSEN, ids=label)
def subject(request, trueup, moto):
    trueup.repo.commit({"provider.yaml": provider_manifest("aws")})
    return PluginSubject(request.param, moto, trueup)


test_create_rest_repair_change_drop_and_block = contract.test_create_rest_repair_change_drop_and_block
test_orphan_return_and_delete = contract.test_orphan_return_and_delete
