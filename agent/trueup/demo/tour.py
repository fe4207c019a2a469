"""The demo from start to end: set up, tell the story, stay up if asked, and leave nothing behind."""

import math
import shlex
import time
from contextlib import ExitStack

from botocore.exceptions import BotoCoreError, ClientError

from trueup.demo.narrator import Narrator
from trueup.demo.prerequisites import check_prerequisites
from trueup.demo.processes import DemoFailed, Interrupted, Signals, noting_signals
from trueup.demo.sandbox import Sandbox, open_sandbox
from trueup.demo.steps import Story

_READING_SECONDS = 1.0
_LOG_LINES = 60


def run_demo(keep: bool) -> None:
    check_prerequisites()
    narrator, began = Narrator(), time.monotonic()
    narrator.heading("Trueup keeps a cloud true to a Git repository, and never deletes by accident.")
    narrator.say("This is the real agent on emulated AWS and Google Cloud. No account is used.")

    with noting_signals() as signals:
        finished = False
        try:
            with ExitStack() as stack:
                with narrator.busy("starting the emulators"):
                    sandbox = stack.enter_context(open_sandbox(signals))
                _tell_story(sandbox, narrator)
                finished = True
                narrator.heading(f"That took {time.monotonic() - began:.0f} s.")
                if keep:
                    _stay_up(sandbox, narrator)
        except (Interrupted, DemoFailed):
            # Ctrl-C reaches the children too, so a failure may be only an echo of it.
            if not signals.received:
                raise
        _sign_off(narrator, signals, finished=finished)


def _tell_story(sandbox: Sandbox, narrator: Narrator) -> None:
    steps = Story(sandbox, narrator).steps()
    for number, (title, step) in enumerate(steps.items(), 1):
        narrator.heading(title, f"{number}/{len(steps)}")
        try:
            step()
        except (DemoFailed, BotoCoreError, ClientError, ConnectionError, TimeoutError) as error:
            log = "".join(f"\n  {line}" for line in sandbox.agent_log()[-_LOG_LINES:]) or " it is empty."
            raise DemoFailed(f'the demo failed at "{title}": {error}\n\nThe agent\'s log:{log}') from None
        if narrator.is_watched:
            sandbox.processes.rest(_READING_SECONDS)


def _stay_up(sandbox: Sandbox, narrator: Narrator) -> None:
    narrator.say("The agent and the emulators are still running. Your turn, in another terminal.")
    narrator.to_paste(
        [
            (
                "Enter the repository. This also cuts that shell off from your real accounts:",
                f". {shlex.quote(str(sandbox.folder / 'env'))}",
            ),
            (
                "Change something, read the plan, and push:",
                "sed -i.bak 's/team: shop/team: web/' aws/uploads.yaml && rm aws/uploads.yaml.bak\n"
                "trueup plan\n"
                "git commit -am 'Hand the uploads to the web team' && git push",
            ),
            (
                "Bring the orphaned database back under management:",
                "git revert --no-edit ':/^Tidy up' && git push",
            ),
            (
                "Look around:",
                "trueup get managed\n"
                "trueup describe bucket/acme-uploads\n"
                "trueup history --limit 3\n"
                "tail ../agent.log",
            ),
        ]
    )
    narrator.say(f"The dashboard is at {sandbox.dashboard()}")
    narrator.heading("Press Ctrl-C here to stop everything and remove the folder.")
    sandbox.processes.rest(math.inf)


def _sign_off(narrator: Narrator, signals: Signals, *, finished: bool) -> None:
    if not signals.received:
        narrator.say("To try things yourself: `trueup demo --keep`, or `make demo ARGS=--keep`.")
        return
    narrator.heading("Stopped. Nothing is left behind.")
    if not finished:
        raise SystemExit(128 + signals.received)
