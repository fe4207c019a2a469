"""Posting a status only when it is news. The forge is asked once what a commit has."""

from collections import OrderedDict
from collections.abc import Callable

from trueup.forge.interface import Forge, ForgeRefusal, PullRequest, Status
from trueup.log import log

KEPT = 2000


class Statuses:
    """For one context, and one thread."""

    def __init__(
        self, forge: Forge, context: str, mask: Callable[[str], str] = str, public_url: str = ""
    ) -> None:
        self._forge = forge
        self._context = context
        self._mask = mask
        self._public_url = public_url
        self._known: OrderedDict[str, Status | None] = OrderedDict()

    def current(self, commit: str) -> Status | None:
        if commit not in self._known:
            self._known[commit] = self._forge.status(commit, self._context)
            if len(self._known) > KEPT:
                self._known.popitem(last=False)
        return self._known[commit]

    def post(self, commit: str, status: Status, on: PullRequest | str) -> None:
        link = self._public_url and f"{self._public_url}/commits/{commit}"
        # Masked before it is cut, since half a secret would not be recognised.
        status = Status(status.state, self._mask(status.description), link).fitted()
        if status == self.current(commit):
            return
        # If the reply is lost, only the forge knows.
        del self._known[commit]
        try:
            self._forge.post_status(commit, self._context, status, on)
        except ForgeRefusal as refusal:
            # GitHub allows a commit 1,000, and that is final.
            if "maximum number of statuses" not in str(refusal):
                raise
            log.warning("the forge will not take this status", commit=commit[:12], cause=str(refusal))
        else:
            log.info("status posted", context=self._context, commit=commit[:12], state=status.state.value)
        self._known[commit] = status
