"""A pull request that changes code."""

from tests.support.workspaces import thing, workspace


def test_a_change_to_only_a_module_gets_a_comment_that_it_was_not_planned(github, repo, start):
    repo.commit({"infra/app.yaml": workspace("./modules/app"), "modules/app/main.tf": thing("a")})
    changed, unrelated = github.open({"modules/app/main.tf": thing("b")}), github.open({"README.md": ""})
    start(github).cycle()

    (body,) = github.bodies(changed)
    assert "Workspace/app" in body and "it is code, which a pull request never runs" in body
    assert github.history(github.head(changed))[-1] == ("success", "1 to create; 1 not planned")
    assert github.bodies(unrelated) == []
