# Plans each pull request, and keeps one comment on it up to date. Copy it to .github/workflows/trueup.yml.
#
# Set these repository variables:
#   TRUEUP_PACKAGE    what pip installs, as in git+https://git.example.com/tools/trueup@COMMIT
#   TRUEUP_PLAN_ROLE  an AWS role that may only read. Whoever can push a branch can use it.
name: Trueup plan

on: pull_request

permissions:
  contents: read
  pull-requests: write
  id-token: write

concurrency:
  group: trueup-plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  # As given to the agent. The path is . for the whole repository.
  TRUEUP_OWNER: platform
  TRUEUP_PATH: .
  IS_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      # This is the merge with the base, so HEAD^1 is the base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install Trueup
        env:
          PACKAGE: ${{ vars.TRUEUP_PACKAGE }}
        run: pip install --quiet "${PACKAGE:?set the repository variable TRUEUP_PACKAGE}"

      - name: Validate a fork
        if: env.IS_FORK == 'true'
        run: trueup validate --path "$TRUEUP_PATH"

      # For Google Cloud, use google-github-actions/auth here.
      - if: env.IS_FORK == 'false'
        uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.TRUEUP_PLAN_ROLE }}
          aws-region: us-east-1

      - name: Plan
        id: plan
        if: env.IS_FORK == 'false'
        run: trueup plan --pull-request --base 'HEAD^1' -o markdown > "$RUNNER_TEMP/plan.md"

      - name: Comment
        if: ${{ !cancelled() && steps.plan.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cd "$RUNNER_TEMP"
          [[ -s plan.md ]] || echo "Trueup could not make a plan. The job's log says why." > plan.md
          cat plan.md >> "$GITHUB_STEP_SUMMARY"
          export MARKER="<!-- trueup/ci/$TRUEUP_OWNER -->"
          { echo "$MARKER"; cat plan.md; } > comment.md

          issues="repos/$GITHUB_REPOSITORY/issues"
          ids=$(gh api --paginate "$issues/$NUMBER/comments" --jq \
            '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id')
          if [[ -n $ids ]]; then
            gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field body=@comment.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@comment.md
          fi
