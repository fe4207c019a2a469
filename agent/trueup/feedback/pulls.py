"""`trueup/plan/OWNER` and the comment, for each open pull request against the tracked branch."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from trueup.deadline import OutOfTime, time_limit
from trueup.feedback.comment import Report, plain_report, report
from trueup.feedback.retries import Retries
from trueup.feedback.statuses import Statuses
from trueup.forge.interface import Forge, ForgeError, PullRequest, State, Status
from trueup.log import log
from trueup.reconcile.engine import Engine
from trueup.reconcile.planner import Before
from trueup.reconcile.preview import Previewer
from trueup.reconcile.progress import progress
from trueup.source.command import TooLarge
from trueup.source.pulls import Merge, PullSource
from trueup.spelling import count

LONGEST_TURN = 30.0
"""After this, the list is read again, so that a new push does not wait behind a long row of old ones."""
PLAN_SECONDS = 300.0
FORK_SECONDS = 120.0
PATIENCE = 60.0
"""The forge and Git may disagree for a while: on whether a commit exists, or a pull request is merged."""
FIRST_REPLAN = 30.0
LONGEST_REPLAN = 3600.0
_FRAME_BYTES = 400

UNTOUCHED = "Changes no manifest"
UNPLANNED = "Cannot be planned for now. The agent's log has the cause, and it will try again"


@dataclass(kw_only=True)
class _Review:
    head: str
    inputs: tuple[str, int]
    status: Status
    body: str
    made_at: float
    replan_at: float = inf
    """If something is blocked or unread, which the cloud or the secret store may cure with no commit."""
    replan_wait: float = FIRST_REPLAN
    posted: bool = False
    emptied_at: float = inf
    """When the base was first seen to have all of its changes."""


class PullPlans:
    def __init__(
        self,
        engine: Engine,
        forge: Forge,
        source: PullSource,
        previewer: Previewer,
        branch: Callable[[], str],
        clock: Callable[[], float],
    ) -> None:
        self._engine = engine
        self._forge = forge
        self._source = source
        self._previewer = previewer
        self._branch = branch
        self._clock = clock
        self._owner = engine.books.store.settings().owner
        self._marker = f"<!-- trueup/plan/{self._owner} -->"
        self._statuses = Statuses(forge, f"trueup/plan/{self._owner}")
        self._retries = Retries(clock, "plan pull requests")
        self._reviews: dict[int, _Review] = {}
        self._open: list[PullRequest] = []

    def step(self) -> None:
        follower, began = self._engine.follower, self._clock()
        if follower is None or follower.handled is None or not self._retries.is_due():
            return
        with self._retries.attempt():
            self._list()
        if not self._open or not self._retries.is_due():
            return

        inputs, is_busy = self._inputs()
        for pull in sorted(self._open, key=self._turn):
            subject = pull.number, pull.head
            is_stale = self._is_stale(pull, inputs, is_busy)
            if (is_stale or not self._reviews[pull.number].posted) and self._retries.is_due(subject):
                with self._retries.attempt(subject, pull_request=pull.number):
                    if is_stale:
                        self._renew(pull)
                    # A plan that a stop has cut short says nothing of the pull request.
                    if self._engine.books.stopping:
                        return
                    self._post(pull, self._reviews[pull.number])
            if self._clock() > began + LONGEST_TURN:
                break

    def _list(self) -> None:
        earlier, self._open = self._open, self._forge.pull_requests(self._branch())
        for pull in set(earlier) - set(self._open):
            self._retries.forget((pull.number, pull.head))
        numbers = {pull.number for pull in self._open}
        self._reviews = {number: it for number, it in self._reviews.items() if number in numbers}

    def _inputs(self) -> tuple[tuple[str, int], bool]:
        """The base, and a mark of what a hold's id is made from; and whether the agent is still at work."""
        books, follower = self._engine.books, self._engine.follower
        assert follower and follower.handled
        now = progress(books, observe_only=self._engine.options.observe_only)
        with books.lock:
            records = frozenset((it.id, it.commit, it.phase) for it in books.ledger)
            mark = hash((records, now.hold, frozenset(now.failing)))
            return (follower.handled.commit.id, mark), bool(now.under_way) or books.planning

    def _is_reviewed(self, pull: PullRequest) -> bool:
        return pull.number in self._reviews and self._reviews[pull.number].head == pull.head

    def _turn(self, pull: PullRequest) -> tuple[bool, float, int]:
        """Forks last. Otherwise new pushes, and then the plan that has waited longest."""
        made_at = self._reviews[pull.number].made_at if self._is_reviewed(pull) else -inf
        return pull.fork, made_at, -pull.number

    def _is_stale(self, pull: PullRequest, inputs: tuple[str, int], is_busy: bool) -> bool:
        if not self._is_reviewed(pull):
            return True
        review = self._reviews[pull.number]
        if review.inputs[0] != inputs[0] or self._clock() >= review.replan_at:
            return True
        return review.inputs != inputs and not is_busy

    def _renew(self, pull: PullRequest) -> None:
        """If that keeps failing, the pull request must not stay pending, or green for an earlier base."""
        last = self._reviews[pull.number] if self._is_reviewed(pull) else None
        inputs, _ = self._inputs()
        seconds = FORK_SECONDS if pull.fork else PLAN_SECONDS
        try:
            with time_limit(seconds):
                merge = self._source.merge(inputs[0], pull.ref, pull.head)
                if last and self._may_be_merged(last, merge):
                    return
                result, is_final = self._assess(pull, merge)
        except (TooLarge, OutOfTime) as error:
            cause = str(error) or f"it takes more than {seconds:g} s"
            result, is_final = plain_report(self._owner, State.FAILURE, f"Too large to plan: {cause}"), True
        except Exception as error:
            self._reviews.pop(pull.number, None)
            has_lasted = self._retries.has_failed_for((pull.number, pull.head), PATIENCE)
            if has_lasted and not isinstance(error, ForgeError):
                result = plain_report(self._owner, State.FAILURE, UNPLANNED)
                self._post(pull, self._review(pull, inputs, result))
            raise

        review = self._reviews[pull.number] = self._review(pull, inputs, result)
        if not is_final:
            if last and last.replan_at != inf:
                review.replan_wait = min(2 * last.replan_wait, LONGEST_REPLAN)
            review.replan_at = self._clock() + review.replan_wait

    def _review(self, pull: PullRequest, inputs: tuple[str, int], result: Report) -> _Review:
        footer = f"<sub>For {pull.head[:12]} merged into {inputs[0][:12]}.</sub>"
        return _Review(
            head=pull.head,
            inputs=inputs,
            status=result.status,
            body=f"{self._marker}\n{result.text}\n\n{footer}",
            made_at=self._clock(),
        )

    def _may_be_merged(self, last: _Review, merge: Merge) -> bool:
        """Its plan is then the record of what was done, and must not give way to an empty one."""
        if (
            self._touches(merge)
            or merge.base.commit.id == last.inputs[0]
            or last.status.description == UNTOUCHED
        ):
            return False
        last.emptied_at = min(last.emptied_at, self._clock())
        return self._clock() < last.emptied_at + PATIENCE

    def _touches(self, merge: Merge) -> bool:
        """Whether it changes a manifest, or a folder that one names."""
        manifests = self._engine.books.desired.resources.values()
        folders = {it.attachment.path for it in manifests if it.attachment}
        return merge.touches or any(merge.base.folder(it) != merge.merged.folder(it) for it in folders)

    def _assess(self, pull: PullRequest, merge: Merge) -> tuple[Report, bool]:
        """Also tells whether the report stands until one side or the state moves."""
        if not (self._touches(merge) or merge.approvals):
            return plain_report(self._owner, State.SUCCESS, UNTOUCHED), True
        if merge.conflicts:
            summary = f"Conflicts with the base in {count(len(merge.conflicts), 'file')}"
            return plain_report(self._owner, State.FAILURE, summary, merge.conflicts), True
        if pull.fork:
            preview = self._previewer.validate(merge.merged, self._before(), trusted=merge.base)
        else:
            if self._statuses.current(pull.head) is None:
                self._statuses.post(pull.head, Status(State.PENDING, "Planning"), pull)
            preview = self._previewer.plan(merge.merged, merge.trail_from, self._before(), trusted=merge.base)
        result = report(preview, self._owner, self._forge.longest_comment - _FRAME_BYTES, merge.approvals)
        is_red = result.status.state is State.FAILURE
        return result, preview.plan is None or not (preview.plan.unread or is_red)

    def _before(self) -> Before:
        books = self._engine.books
        with books.lock:
            return Before(
                desired=books.desired,
                ledger=books.ledger.copy(),
                holds=books.store.holds(),
                statuses=dict(books.statuses),
            )

    def _post(self, pull: PullRequest, review: _Review) -> None:
        """The comment comes first, so that whoever sees the status finds the reasons."""
        try:
            self._post_comment(pull, review)
        finally:
            # A status belongs to the commit. A fork's copy of it must not paint over a real plan.
            if not (pull.fork and any(it.head == pull.head and not it.fork for it in self._open)):
                self._statuses.post(pull.head, review.status, pull)
        review.posted = True

    def _post_comment(self, pull: PullRequest, review: _Review) -> None:
        comment = self._forge.comment(pull, self._marker)
        if comment is None and review.status.description == UNTOUCHED:
            return
        if comment is None or comment.body.replace("\r\n", "\n").strip() != review.body:
            self._forge.post_comment(pull, review.body, comment)
            log.info("plan posted", pull_request=pull.number, commit=pull.head[:12])
