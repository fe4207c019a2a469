# Plans each merge request, and keeps one note on it up to date. Copy it into .gitlab-ci.yml, or include it.
#
# Set these CI/CD variables. Whoever can push a branch can read them.
#   TRUEUP_PACKAGE     what pip installs, as in git+https://git.example.com/tools/trueup@COMMIT
#   TRUEUP_NOTE_TOKEN  a project access token with the role Reporter and the scope api
#   and the cloud's usual variables, for credentials that may only read
trueup-plan:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    # As given to the agent. The path is . for the whole repository.
    TRUEUP_OWNER: platform
    TRUEUP_PATH: .
    GIT_DEPTH: "0"
  before_script:
    - pip install --quiet "${TRUEUP_PACKAGE:?set the CI/CD variable TRUEUP_PACKAGE}"
  script:
    # The branch alone would show what the base has gained meanwhile as removed.
    - |
      git fetch --quiet origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
      base=$(git rev-parse FETCH_HEAD)
      git -c user.name=Trueup -c user.email=trueup@invalid merge --quiet --no-edit "$base"
    - |
      if [ "$CI_MERGE_REQUEST_SOURCE_PROJECT_ID" != "$CI_MERGE_REQUEST_PROJECT_ID" ]; then
        trueup validate --path "$TRUEUP_PATH"
        exit
      fi
    - |
      status=0
      export PLAN_FILE="$(mktemp)"
      trueup plan --pull-request --base "$base" -o markdown > "$PLAN_FILE" || status=$?
    - |
      python -I - <<'END'
      import itertools, os, pathlib, httpx

      env = os.environ
      marker = f"<!-- trueup/ci/{env['TRUEUP_OWNER']} -->"
      plan = pathlib.Path(env["PLAN_FILE"]).read_text() or "Trueup could not make a plan. The job's log says why."
      api = httpx.Client(
          base_url=env["CI_API_V4_URL"], headers={"Authorization": f"Bearer {env['TRUEUP_NOTE_TOKEN']}"}, timeout=30
      )

      def call(method, path, **request):
          return api.request(method, path, **request).raise_for_status().json()

      path = f"/projects/{env['CI_MERGE_REQUEST_PROJECT_ID']}/merge_requests/{env['CI_MERGE_REQUEST_IID']}/notes"
      me = call("GET", "/user")["id"]
      pages = (call("GET", path, params={"per_page": 100, "page": page}) for page in itertools.count(1))
      notes = itertools.chain.from_iterable(itertools.takewhile(bool, pages))
      ours = next((it for it in notes if it["author"]["id"] == me and it["body"].startswith(marker)), None)
      body = {"body": f"{marker}\n{plan}"}
      if ours:
          call("PUT", f"{path}/{ours['id']}", json=body)
      else:
          call("POST", path, json=body)
      END
    - exit "$status"
