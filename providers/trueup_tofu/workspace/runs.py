"""An apply, in a process of its own that outlives Trueup's.

All that is known of a run is in its notes and its folder. `tend` carries the one to the other, and anyone
on that machine may call it: the thread that follows the run or, after a restart, whoever next asks.
"""

import atexit
import fcntl
import json
import os
import shutil
import signal
import subprocess
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from trueup import sdk
from trueup_tofu.workspace.bench import Bench, options
from trueup_tofu.workspace.command import cause, events, program
from trueup_tofu.workspace.hiding import Secrets
from trueup_tofu.workspace.keeping import RESCUED, Kept, Notes, Outcome, Run, State
from trueup_tofu.workspace.scratch import RUN, is_in_use

TEND_EVERY = 5.0
SIGN_EVERY = 120.0
LAPSE = 360.0
"""A run elsewhere that has given no sign for this long is lost."""
GRACE = 25.0
"""How long a stop waits for a run to save its state: less than the 30 s after which Kubernetes kills."""

# The shell has the folder's lock as its input, and keeps it from anything that a provisioner leaves running.
_SCRIPT = 'trap : INT; to=$1; shift; "$@" </dev/null >"$to/log" 2>"$to/errors"; echo $? >"$to/status"'
_CRASHES = ("Plugin did not respond", "Request cancelled", "Plugin error")

_following: dict[threading.Thread, tuple[subprocess.Popen[bytes], Path]] = {}


def start(kept: Kept, notes: Notes, bench: Bench, creates: tuple[str, ...], *, destroys: bool) -> str:
    """Apply the bench's saved plan. Returns the run's id."""
    folder, tofu = bench.scratch.path, bench.tofu
    run = Run(
        id=uuid.uuid4().hex,
        folder=str(folder),
        state_file=str(bench.state_file) if bench.state_file else None,
        alive_at=time.time(),
        destroys=destroys,
        creates=creates,
    )
    arguments = options(bench.fields.destroy_args if destroys else bench.fields.apply_args)
    environment = tofu.environment([*arguments, *tofu.inputs])
    command = ["/bin/sh", "-c", _SCRIPT, "sh", str(folder), program(), "apply", "-json", str(bench.plan_file)]

    (folder / RUN).write_text(json.dumps({"root": str(tofu.folder), "secrets": sorted(tofu.secrets.texts)}))
    kept.save_notes(replace(notes, run=run))
    bench.scratch.hand_over()
    with bench.scratch.lock as lock:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            command,
            cwd=tofu.folder,
            env=environment,
            stdin=lock,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
        )
    thread = threading.Thread(target=_follow, args=(kept, run, process), name="workspace-run", daemon=True)
    _following[thread] = process, folder
    thread.start()
    return run.id


def settled_notes(kept: Kept) -> Notes | None:
    """The notes as they are once no run is under way. Raises `Busy` until then."""
    notes = kept.notes()
    if notes is None or notes.run is None or notes.run.outcome:
        return notes
    is_here = Path(notes.run.folder, RUN).exists()
    if is_here and kept.safe.is_writable:
        tend(kept, notes.run)
    # Afresh, since the run's own thread may have ended it just now.
    notes = kept.notes()
    if notes and notes.run and not notes.run.outcome:
        if is_here:
            raise sdk.Busy("a run of it is under way")
        if time.time() < notes.run.alive_at + LAPSE:
            raise sdk.Busy(f"a run of it began elsewhere, and counts as lost after {LAPSE:g} s with no sign")
    return notes


def tend(kept: Kept, run: Run) -> None:
    """Store the state as far as it has got and, if the run has ended, its outcome."""
    folder = Path(run.folder)
    try:
        turn = (folder / RUN).open("rb")
    except FileNotFoundError:
        return
    with turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not (folder / RUN).exists():
            return
        # Asked first: a state that is read after the end is the last one.
        has_ended = not is_in_use(folder)
        notes, state = kept.notes(), _state_in(run.state_file)
        if notes is None or notes.run is None or notes.run.id != run.id:
            # It was given up for lost, and the state that is kept has moved on without it.
            if has_ended and state:
                kept.save_state(state, RESCUED)
        elif notes.run.outcome is None:
            notes = _record(kept, notes, notes.run, state, has_ended=has_ended)
        if has_ended:
            if notes and notes.is_destroyed and notes.run and notes.run.id == run.id and run.state_file:
                kept.remove_state()
            (folder / RUN).unlink()
            shutil.rmtree(folder, ignore_errors=True)


def _record(kept: Kept, notes: Notes, run: Run, state: State | None, *, has_ended: bool) -> Notes:
    was = notes
    if state and state.serial > notes.serial:
        kept.save_state(state)
        notes = replace(notes, lineage=state.lineage, serial=state.serial)
    if has_ended:
        ended = _ended(kept, run, state)
        notes = replace(notes, run=ended, applied=notes.applied or ended.outcome is Outcome.DONE)
    elif time.time() > run.alive_at + SIGN_EVERY:
        notes = replace(notes, run=replace(run, alive_at=time.time()))
    if notes != was:
        kept.save_notes(notes)
    return notes


def _ended(kept: Kept, run: Run, state: State | None) -> Run:
    folder = Path(run.folder)
    log, status, details = _text(folder / "log"), _text(folder / "status").strip(), _text(folder / RUN)
    root, is_whole = Path(json.loads(details)["root"]), state is not None or run.state_file is None
    if status == "0" and is_whole:
        return replace(run, outcome=Outcome.DONE)

    # OpenTofu leaves this when the backend does not take the state.
    unsaved = _state_in(str(root / "errored.tfstate"))
    sensitive = (text for it in (state, unsaved) if it for text in it.sensitive_texts())
    secrets = Secrets().with_texts([*json.loads(details)["secrets"], *sensitive])
    error = f"tofu apply failed: {cause(log, _text(folder / 'errors'), secrets, root)}"
    if unsaved:
        kept.save_state(unsaved, RESCUED)
        error = f"its state could not be saved, and is in {kept.where(RESCUED)}. {error}"
    elif status != "1" or not is_whole or (folder / "interrupted").exists():
        error = "tofu apply was cut off"
    elif not any(words in log for words in _CRASHES):
        return replace(run, outcome=Outcome.FAILED, error=error)

    # If the machine itself went down, the end of the log may be missing.
    begun = {sdk.get_path(it, ("hook", "resource", "addr")) for it in events(log)}
    creates = tuple(it for it in run.creates if it in begun or (not status and (folder / "log").exists()))
    return replace(run, outcome=Outcome.CUT_OFF, error=error, creates=creates)


def _follow(kept: Kept, run: Run, process: subprocess.Popen[bytes]) -> None:
    """Goes on when nobody polls, as for a Workspace that is paused or orphaned meanwhile."""
    while Path(run.folder, RUN).exists():
        if process.returncode is not None:
            time.sleep(TEND_EVERY)
        with suppress(subprocess.TimeoutExpired):
            process.wait(TEND_EVERY)
        # The secret store may be down. The folder stays, and a poll reports the same failure.
        with suppress(Exception):
            tend(kept, run)
    process.poll()
    del _following[threading.current_thread()]


@atexit.register
def _interrupt_all() -> None:
    """The machine may go with this process, and only an interrupt makes OpenTofu save its state at once."""
    following, deadline = dict(_following), time.monotonic() + GRACE
    for process, folder in following.values():
        if process.returncode is None:
            with suppress(OSError):
                (folder / "interrupted").touch()
                os.killpg(process.pid, signal.SIGINT)
    for thread in following:
        thread.join(max(0, deadline - time.monotonic()))


def _state_in(file: str | None) -> State | None:
    """None too while it is being written."""
    try:
        return State.of(Path(file).read_bytes()) if file else None
    except FileNotFoundError:
        return None


def _text(file: Path) -> str:
    return file.read_text(errors="replace") if file.exists() else ""
