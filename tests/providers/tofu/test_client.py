"""The protocol client, with the real AWS plugin."""

import pytest

from tests.support.aws import REGION
from tests.support.plugins import aws_at, plugin_program
from trueup_tofu.protocol.client import NoAnswer, Plugin, PluginError
from trueup_tofu.protocol.values import UNKNOWN, same
from trueup_tofu.spelling import from_plugin, to_plugin

pytestmark = pytest.mark.slow

GROUP = "aws_cloudwatch_log_group"


def test_every_call_in_a_resources_life(moto):
    environment, settings = aws_at(moto.url)
    with Plugin(plugin_program("aws"), environment) as plugin:
        plugin.configure(settings)
        schema = plugin.schema.resource(GROUP)
        config = to_plugin(schema.block, {"name": "app", "retentionInDays": 7, "tags": {"team": "web"}})
        plugin.validate(GROUP, config)
        with pytest.raises(PluginError, match="retention_in_days"):
            plugin.validate(GROUP, config | {"retention_in_days": 8})

        plan = plugin.plan(GROUP, None, config)
        assert plan.values["arn"] is UNKNOWN
        made, failure = plugin.apply(plan)
        assert failure is None
        assert from_plugin(schema.block, made.values)["retentionInDays"] == 7
        assert plugin.upgrade(GROUP, schema.version, plugin.stored_form(GROUP, made.values)) == made.values

        for name in ("app", {"name": "app", "region": REGION}):
            found = plugin.read(GROUP, plugin.import_(GROUP, name))
            assert same(schema.block.type, plugin.plan(GROUP, found, config).values, found.values)
        assert ("name",) in plugin.plan(GROUP, found, config | {"name": "other"}).replace

        assert plugin.apply(plugin.plan(GROUP, found, None)) == (None, None)
        assert plugin.read(GROUP, found) is None
    with pytest.raises(NoAnswer):
        plugin.read(GROUP, found)
