import pytest

from trueup.forge.address import UnknownForge, locate


@pytest.mark.parametrize(
    ("given", "api", "repository"),
    [
        (("https://github.com/a/b", None, None, None), "https://api.github.com", "a/b"),
        (("ssh://ssh.github.com:443/a/b", None, None, None), "https://api.github.com", "a/b"),
        (("https://x.ghe.com/a/b", None, None, None), "https://api.x.ghe.com", "a/b"),
        (("ssh://git.corp:2222/a/b", "github", None, None), "https://git.corp/api/v3", "a/b"),
        (("ssh://gitlab.com/a/b/c", None, None, None), "https://gitlab.com/api/v4", "a/b/c"),
        (("https://corp/lab/a/b/c", "gitlab", "https://corp/lab/", None), "https://corp/lab/api/v4", "a/b/c"),
        (("https://codeberg.org/a/.b", None, None, None), "https://codeberg.org/api/v1", "a/.b"),
        (("http://corp:3000/git/a/b", "gitea", None, None), "http://corp:3000/git/api/v1", "a/b"),
        (("/srv/infra", None, "https://api.github.com", "a/b"), "https://api.github.com", "a/b"),
        (("/srv/infra", "gitea", "https://corp/api/v1", "a/b"), "https://corp/api/v1", "a/b"),
    ],
)
def test_what_is_not_given_is_inferred(given, api, repository):
    address = locate(*given)
    assert (address.api, address.repository) == (api, repository)


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (("https://git.corp/a/b", None, None, None), "give --forge"),
        (("/srv/a/b", "gitea", None, "a/b"), "give --forge-url"),
        (("/srv/a/b", "gitea", "https://corp", None), "--forge-repo OWNER/NAME"),
        (("https://github.com/a/b", None, None, "a/.."), "--forge-repo OWNER/NAME"),
        (("https://github.com/a/b", None, "https://me:pw@corp", None), "no credentials"),
    ],
)
def test_what_cannot_be_inferred_is_asked_for(given, advice):
    with pytest.raises(UnknownForge, match=advice):
        locate(*given)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (("--repo=x", "--forge=gitea"), "needs a token in TRUEUP_FORGE_TOKEN"),
        (("--dir=x", "--forge=gitea"), "a forge needs --repo"),
        (("--repo=x", "--github-app-id=1"), "needs both"),
    ],
)
def test_flags_that_cannot_work_are_wrong_usage(trueup, flags, advice):
    outcome = trueup("run", "--once", "--owner=me", *flags)
    assert (outcome.status, advice in outcome.err) == (2, True)
