"""Plugins and their schemas are shared between tests, since starting one takes longer than a test."""

import pytest

from tests.providers.tofu.toy import Toy, provider
from tests.support.plugins import mirror
from trueup_tofu import sessions


@pytest.fixture(scope="session")
def plugin_cache(tmp_path_factory):
    yield tmp_path_factory.mktemp("plugin-cache")
    sessions.stop_all()


@pytest.fixture(scope="session")
def shared_toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy"))


@pytest.fixture
def toy(shared_toy, plugin_cache, trueup, monkeypatch):
    """An empty cloud, and a repository that has switched its plugin on."""
    monkeypatch.setenv("TRUEUP_PLUGIN_DIR", str(shared_toy.mirror))
    monkeypatch.setenv("XDG_CACHE_HOME", str(plugin_cache))
    shared_toy.empty()
    trueup.begin_long_ago()
    trueup.repo.commit({"provider.yaml": provider(), "config.yaml": shared_toy.config()})
    return shared_toy


@pytest.fixture
def real_plugins(plugin_cache, monkeypatch):
    monkeypatch.setenv("TRUEUP_PLUGIN_DIR", str(mirror()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(plugin_cache))
