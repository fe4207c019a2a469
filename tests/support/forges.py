"""GitHub and GitLab for tests: servers on loopback that refuse what the real ones refuse.

The commits are in a real repository, under the refs that each forge gives a pull request.
"""

import copy
import json
import re
import threading
import time
from datetime import UTC, datetime
from hashlib import sha256
from itertools import count
from urllib.parse import urlencode

import pytest

TOKEN = "forge-token-for-tests"
REPOSITORY = "acme/infra"


class Clock:
    """The real time, and what a test has added to it."""

    def __init__(self):
        self.offset = 0

    def __call__(self):
        return time.time() + self.offset

    def advance(self, seconds):
        self.offset += seconds


class Refused(Exception):
    def __init__(self, status, message, **headers):
        self.status, self.message = status, message
        self.headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}


class FakeForge:
    def __init__(self, repo, clock):
        from werkzeug.serving import WSGIRequestHandler, make_server

        class Quiet(WSGIRequestHandler):
            def log_request(self, *_):
                pass

        self.repo, self.clock = repo, clock
        self.tokens = {TOKEN: float("inf")}
        self.pulls, self.statuses, self.comments = {}, [], []
        self.requests = []
        """(method, path, status) for each."""
        self.failure = None
        """A function of the request, which may raise `Refused`."""
        self._ids = count(1)
        self._server = make_server("127.0.0.1", 0, self._serve, request_handler=Quiet)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def flags(self):
        return "--forge", self.kind, "--forge-url", self.url, "--forge-repo", REPOSITORY

    @property
    def writes(self):
        return [(method, path) for method, path, _ in self.requests if method != "GET"]

    def open(self, files, message="change", *, fork=False, base="main", start=None):
        number = len(self.pulls) + 1
        head = self._commit(number, start or base, files, message)
        self.pulls[number] = {"number": number, "head": head, "fork": fork, "base": base, "open": True}
        return number

    def push(self, number, files, message="change"):
        self.pulls[number]["head"] = self._commit(number, self.head(number), files, message)

    def merge(self, number):
        self.pulls[number]["open"] = False
        self.repo.git("merge", "--no-ff", "--no-edit", self.head(number))
        return self.repo.git("rev-parse", "HEAD")

    def head(self, number):
        return self.pulls[number]["head"]

    def history(self, commit):
        return [(it["state"], it["description"]) for it in self.statuses if it["commit"] == commit]

    def state(self, commit):
        return next((state for state, _ in reversed(self.history(commit))), None)

    def bodies(self, number):
        return [it["body"] for it in self.comments if it["pull"] == number]

    def say(self, number, body, author):
        self.comments.append({"id": next(self._ids), "pull": number, "body": body, "author": author})

    def refuse(self, status, message="made to fail by the test", *, only="", **headers):
        def failure(request):
            if re.search(only, f"{request.method} {request.path}"):
                raise Refused(status, message, **headers)

        self.failure = failure

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def _commit(self, number, start, files, message):
        # In a work tree of its own, so that a running agent never sees the branch move.
        side = copy.copy(self.repo)
        side.path = self.repo.path.with_name(f"side-{next(self._ids)}")
        self.repo.git("worktree", "add", "--detach", str(side.path), start)
        head = side.commit(files, message)
        self.repo.git("update-ref", self.ref.format(number), head)
        return head

    def _serve(self, environ, start_response):
        from werkzeug.wrappers import Request, Response

        request, self._headers = Request(environ), {}
        path = environ["RAW_URI"].partition("?")[0]
        try:
            if self.failure:
                self.failure(request)
            body, status = self._route(request, path), 201 if request.method == "POST" else 200
        except Refused as refusal:
            body, status, self._headers = {"message": refusal.message}, refusal.status, refusal.headers
        text = json.dumps(body)
        if status == 200 and request.method == "GET":
            self._headers["ETag"] = f'W/"{sha256(text.encode()).hexdigest()}"'
            if request.headers.get("If-None-Match") == self._headers["ETag"]:
                status, self._headers = 304, {"ETag": self._headers["ETag"]}
        self.requests.append((request.method, path, status))
        return Response(text, status, self._headers, content_type="application/json")(environ, start_response)

    def _route(self, request, path):
        for pattern, handler in self.routes().items():
            if match := re.fullmatch(pattern, f"{request.method} {path.removeprefix(self.prefix)}"):
                self._token = request.headers.get("Authorization", "").removeprefix("Bearer ")
                if (
                    not handler.__name__.startswith("_as_app")
                    and self.tokens.get(self._token, 0) <= self.clock()
                ):
                    raise Refused(401, "Bad credentials")
                return handler(request, *match.groups())
        raise Refused(404, "Not Found")

    def _paged(self, request, items):
        size, page = min(int(request.args.get("per_page", 20)), 100), int(request.args.get("page", 1))
        if len(items) > page * size:
            query = urlencode({**request.args, "page": page + 1})
            self._headers["Link"] = f'<{request.base_url}?{query}>; rel="next"'
        return items[(page - 1) * size : page * size]

    def _open_against(self, base):
        return [it for it in self.pulls.values() if it["open"] and base in (None, it["base"])]

    def _repository(self, _):
        return {"default_branch": "main"}

    def _checked_body(self, request):
        if len(request.json["body"]) > self.longest_comment:
            raise Refused(self.invalid, f"body is too long (maximum is {self.longest_comment} characters)")
        return request.json["body"]

    def _add_comment(self, request, number):
        self.say(int(number), self._checked_body(request), self.login)
        return {}

    def _edit_comment(self, request, comment):
        (found,) = [it for it in self.comments if it["id"] == int(comment)]
        found["body"] = self._checked_body(request)
        return {}


class FakeGitHub(FakeForge):
    kind, prefix, ref = "github", "/api/v3", "refs/pull/{}/head"
    longest_comment, invalid = 65_536, 422
    app_key = None

    @property
    def login(self):
        return "trueup[bot]" if self._token.startswith("ghs_") else "robot"

    def routes(self):
        repository = f"/repos/{REPOSITORY}"
        return {
            "GET /user": self._user,
            "GET /app": self._as_app_describe,
            f"GET {repository}/installation": self._as_app_describe,
            "POST /app/installations/7/access_tokens": self._as_app_give_token,
            f"GET {repository}": self._repository,
            f"GET {repository}/pulls": self._pulls,
            rf"GET {repository}/commits/(\w+)/status": self._combined,
            rf"POST {repository}/statuses/(\w+)": self._add_status,
            rf"GET {repository}/issues/(\d+)/comments": self._comments,
            rf"POST {repository}/issues/(\d+)/comments": self._add_comment,
            rf"PATCH {repository}/issues/comments/(\d+)": self._edit_comment,
        }

    def _user(self, _):
        if self.login.endswith("[bot]"):
            raise Refused(403, "Resource not accessible by integration")
        return {"login": self.login}

    def _as_app_describe(self, _):
        import jwt

        try:
            unchecked = {"verify_exp": False, "verify_iat": False}
            claims = jwt.decode(self._token, self.app_key, ["RS256"], unchecked, issuer="42")
        except jwt.PyJWTError:
            raise Refused(401, "A JSON web token could not be decoded") from None
        if not claims["iat"] <= self.clock() < claims["exp"] <= self.clock() + 600:
            raise Refused(401, "'Expiration time' claim ('exp') is too far in the future")
        return {"id": 7, "slug": "trueup"}

    def _as_app_give_token(self, request):
        self._as_app_describe(request)
        token, expires = f"ghs_42_{next(self._ids)}.{'x' * 60}", self.clock() + 3600
        self.tokens[token] = expires
        return {"token": token, "expires_at": f"{datetime.fromtimestamp(expires, UTC):%Y-%m-%dT%H:%M:%SZ}"}

    def _pulls(self, request):
        items = [
            {
                "number": it["number"],
                "head": {"sha": it["head"], "ref": "topic", "repo": {"id": 2 if it["fork"] else 1}},
                "base": {"ref": it["base"], "repo": {"id": 1}},
            }
            for it in self._open_against(request.args.get("base"))
        ]
        return self._paged(request, items)

    def _combined(self, request, commit):
        newest = {it["context"]: it for it in self.statuses if it["commit"] == commit}
        return {"statuses": self._paged(request, list(newest.values()))}

    def _add_status(self, request, commit):
        status = {**request.json, "commit": commit}
        if status["state"] not in ("pending", "success", "failure", "error"):
            raise Refused(422, "state is not included in the list")
        if len(status["description"]) > 140 or max(status["description"]) > "\uffff":
            raise Refused(422, "description is too long, or has a 4-byte character")
        if sum((it["commit"], it["context"]) == (commit, status["context"]) for it in self.statuses) >= 1000:
            raise Refused(422, "This SHA and context has reached the maximum number of statuses.")
        self.statuses.append(status)
        return status

    def _comments(self, request, number):
        items = [
            {
                **it,
                "user": {"login": it["author"], "type": "Bot" if it["author"].endswith("[bot]") else "User"},
            }
            for it in self.comments
            if it["pull"] == int(number)
        ]
        return self._paged(request, items)


class FakeGitLab(FakeForge):
    kind, prefix, ref = "gitlab", "/api/v4", "refs/merge-requests/{}/head"
    longest_comment, invalid = 1_000_000, 400
    login = "robot"

    def __init__(self, repo, clock):
        self.pipelines = []
        super().__init__(repo, clock)

    def start_pipeline(self, commit, ref):
        self.pipelines.append({"id": next(self._ids), "sha": commit, "ref": ref, "project_id": 1})
        return self.pipelines[-1]

    def jobs(self, commit):
        """A status is a job in a pipeline, where it hides an earlier one of its name."""
        newest = {(it["pipeline_id"], it["name"]): it for it in self.statuses if it["commit"] == commit}
        return [{**it, "status": it["state"]} for it in newest.values()]

    def routes(self):
        project = "/projects/acme%2Finfra"
        return {
            "GET /user": lambda _: {"id": _user_id(self.login)},
            f"GET {project}": self._repository,
            f"GET {project}/merge_requests": self._pulls,
            rf"GET {project}/merge_requests/(\d+)": lambda _, number: _request(self.pulls[int(number)]),
            rf"GET {project}/repository/commits/(\w+)/statuses": self._jobs,
            rf"POST {project}/statuses/(\w+)": self._add_status,
            rf"GET {project}/merge_requests/(\d+)/notes": self._notes,
            rf"POST {project}/merge_requests/(\d+)/notes": self._add_comment,
            rf"PUT {project}/merge_requests/\d+/notes/(\d+)": self._edit_comment,
        }

    def _pulls(self, request):
        return self._paged(
            request, [_request(it) for it in self._open_against(request.args.get("target_branch"))]
        )

    def _jobs(self, request, commit):
        named = [it for it in self.jobs(commit) if request.args.get("name") in (None, it["name"])]
        return self._paged(request, named)

    def _pipeline_for(self, status):
        wanted = {"sha": status["commit"], "ref": status.get("ref"), "id": status.get("pipeline_id")}
        for pipeline in reversed(self.pipelines):
            if all(value in (None, pipeline[name]) for name, value in wanted.items()):
                return pipeline
        if wanted["id"]:
            raise Refused(404, "404 Pipeline for pipeline_id, sha and ref Not Found")
        return self.start_pipeline(status["commit"], status.get("ref", "main"))

    def _add_status(self, request, commit):
        status, state = {**request.json, "commit": commit}, request.json["state"]
        if state not in ("pending", "running", "success", "failed", "canceled"):
            raise Refused(400, "state does not have a valid value")
        if max(len(status["description"]), len(status.get("ref", ""))) > 255:
            raise Refused(400, "is too long (maximum is 255 characters)")
        if not (status.get("ref") or self.repo.git("branch", "--contains", commit)):
            raise Refused(404, "404 References for commit Not Found")
        pipeline = self._pipeline_for(status)
        status |= {"pipeline_id": pipeline["id"], "ref": pipeline["ref"]}
        same = [
            it
            for it in self.jobs(commit)
            if (it["pipeline_id"], it["name"]) == (pipeline["id"], status["name"])
        ]
        job = same[-1] if same and same[-1]["state"] in ("pending", "running") else None
        if job and state in ("pending", job["state"]):
            event = "enqueue" if state == "pending" else "run"
            raise Refused(400, f"Cannot transition status via :{event} from :{job['state']}")
        self.statuses.append(
            {**status, "id": job["id"] if job else next(self._ids), "context": status["name"]}
        )
        return status

    def _checked_body(self, request):
        if re.search(r"^/", request.json["body"], re.MULTILINE):
            raise Refused(400, "a quick action was run")
        return super()._checked_body(request)

    def _notes(self, request, number):
        notes = [
            {**it, "author": {"id": _user_id(it["author"])}}
            for it in self.comments
            if it["pull"] == int(number)
        ]
        return self._paged(request, notes if request.args.get("sort") == "asc" else notes[::-1])


def _user_id(login):
    return int.from_bytes(login.encode())


def _request(pull):
    return {
        "iid": pull["number"],
        "sha": pull["head"],
        "source_branch": "topic",
        "source_project_id": 2 if pull["fork"] else 1,
        "target_project_id": 1,
        "head_pipeline": pull.get("pipeline"),
    }


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def github(repo, clock):
    fake = FakeGitHub(repo, clock)
    yield fake
    fake.stop()


@pytest.fixture
def gitlab(repo, clock):
    fake = FakeGitLab(repo, clock)
    yield fake
    fake.stop()


@pytest.fixture(params=["github", "gitlab"])
def fake(request):
    return request.getfixturevalue(request.param)


def connect(fake, credentials=None, login=None):
    """The product's side of a fake, on the fake's clock."""
    from trueup.forge.client import Client, FixedToken
    from trueup.forge.github import GitHub
    from trueup.forge.gitlab import GitLab

    root, clock = fake.url + fake.prefix, fake.clock
    client = Client(root, credentials or FixedToken(TOKEN), clock=clock, sleep=clock.advance)
    return GitHub(client, REPOSITORY, login) if fake.kind == "github" else GitLab(client, REPOSITORY)
