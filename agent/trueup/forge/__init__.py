"""GitHub, GitLab and Gitea behind one interface: open pull requests, commit statuses and one comment."""
