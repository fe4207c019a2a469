"""`trueup/plan/OWNER` and the comment, for each open pull request against the tracked branch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

import structlog

from trueup.feedback.comment import Report, plain_report, report
from trueup.feedback.retries import Retries
from trueup.feedback.statuses import Statuses
from trueup.forge.interface import Forge, PullRequest, State, Status
from trueup.plan.holds import hold_over
from trueup.reconcile.engine import Engine
from trueup.reconcile.planner import Before
from trueup.reconcile.preview import Previewer
from trueup.reconcile.progress import progress
from trueup.source.command import TooLarge
from trueup.source.pulls import Merge, PullSource
from trueup.spelling import count, listing

log = structlog.get_logger()

LONGEST_TURN = 30.0
"""After this, the list is read again, so that a new push does not wait behind a long row of old ones."""
FIRST_REPLAN = 30.0
LONGEST_REPLAN = 3600.0
_FRAME_BYTES = 400

UNTOUCHED = "Changes no manifest"


@dataclass
class _Review:
    head: str
    inputs: tuple[str, int]
    report: Report
    body: str
    wants_comment: bool
    replan_at: float = inf
    """If the cloud could not be read."""
    replan_wait: float = FIRST_REPLAN
    posted: bool = False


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
        for pull in sorted(self._open, key=lambda it: (self._is_reviewed(it), it.fork, -it.number)):
            subject = pull.number, pull.head
            is_stale = self._is_stale(pull, inputs, is_busy)
            if (is_stale or not self._reviews[pull.number].posted) and self._retries.is_due(subject):
                with self._retries.attempt(subject, pull_request=pull.number):
                    if is_stale:
                        self._reviews[pull.number] = self._review(pull)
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

    def _is_stale(self, pull: PullRequest, inputs: tuple[str, int], is_busy: bool) -> bool:
        if not self._is_reviewed(pull):
            return True
        review = self._reviews[pull.number]
        if review.inputs[0] != inputs[0] or self._clock() >= review.replan_at:
            return True
        return review.inputs != inputs and not is_busy

    def _review(self, pull: PullRequest) -> _Review:
        inputs, _ = self._inputs()
        base, wants_comment, is_whole = inputs[0], True, True
        try:
            merge, before = self._source.merge(base, pull.ref, pull.head), self._before()
            hold = hold_over(before.holds.values())
            if merge.touches or (hold and hold.id in merge.approvals):
                result, is_whole = self._plan(pull, merge, before)
            else:
                result, wants_comment = plain_report(self._owner, State.SUCCESS, UNTOUCHED), False
        except TooLarge as error:
            result = plain_report(self._owner, State.FAILURE, f"Too large to plan: {error}")

        footer = f"<sub>For {pull.head[:12]} merged into {base[:12]}.</sub>"
        review = _Review(
            pull.head, inputs, result, f"{self._marker}\n{result.text}\n\n{footer}", wants_comment
        )
        if not is_whole:
            if self._is_reviewed(pull) and (last := self._reviews[pull.number]).replan_at != inf:
                review.replan_wait = min(2 * last.replan_wait, LONGEST_REPLAN)
            review.replan_at = self._clock() + review.replan_wait
        return review

    def _plan(self, pull: PullRequest, merge: Merge, before: Before) -> tuple[Report, bool]:
        """Also tells whether the cloud answered for every resource."""
        if merge.conflicts:
            summary = f"Conflicts with the base in {count(len(merge.conflicts), 'file')}"
            return plain_report(self._owner, State.FAILURE, summary, merge.conflicts), True
        if pull.fork:
            preview = self._previewer.validate(merge.merged, before, trusted=merge.base)
        else:
            if self._statuses.current(pull.head) is None:
                self._statuses.post(pull.head, Status(State.PENDING, "Planning"), pull)
            preview = self._previewer.plan(merge.merged, merge.trail_from, before, trusted=merge.base)
        if preview.plan and merge.approvals:
            note = (
                f"Its commits approve {listing(sorted(merge.approvals))}. What that covers will not be held."
            )
            preview = replace(preview, plan=replace(preview.plan, notes=(note, *preview.plan.notes)))
        result = report(preview, self._owner, self._forge.longest_comment - _FRAME_BYTES)
        return result, not (preview.plan and preview.plan.unread)

    def _before(self) -> Before:
        books = self._engine.books
        with books.lock:
            return Before(
                desired=books.desired,
                records=list(books.ledger),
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
                self._statuses.post(pull.head, review.report.status, pull)
        review.posted = True

    def _post_comment(self, pull: PullRequest, review: _Review) -> None:
        comment = self._forge.comment(pull, self._marker)
        if comment is None and not review.wants_comment:
            return
        if comment is None or comment.body.replace("\r\n", "\n").strip() != review.body:
            self._forge.post_comment(pull, review.body, comment)
            log.info("plan posted", pull_request=pull.number, commit=pull.head[:12])
