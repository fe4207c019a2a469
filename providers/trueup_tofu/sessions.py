"""One running plugin for each program and set of credentials, and the applies that run in the background.

A plugin starts at the first call that needs it, again if it has died, and stops when it has long been idle.
"""

import json
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TYPE_CHECKING

from trueup import sdk
from trueup_tofu.mirror import Program

if TYPE_CHECKING:
    from trueup_tofu.protocol.client import Plugin

IDLE_TIME = 900.0
MOST_APPLIES = 64
# An outcome stays for so long after it was first asked for, in case it could not be stored then.
_OUTCOME_LASTS = 300.0


class _Session:
    def __init__(self, program: Program, access: sdk.PluginAccess) -> None:
        self._program = program
        self._access = access
        # Guards the rest.
        self._lock = threading.Lock()
        self.plugin: Plugin | None = None
        self._users = 0
        self._used_at = 0.0

    def enter(self) -> "Plugin":
        with self._lock:
            if self.plugin is None or not self.plugin.process.is_running:
                self._stop()
                self.plugin = self._start()
                threading.Thread(target=self._watch, args=(self.plugin,), daemon=True).start()
            self._users += 1
            return self.plugin

    def leave(self) -> None:
        with self._lock:
            self._users, self._used_at = self._users - 1, time.monotonic()

    def stop(self) -> None:
        with self._lock:
            self._stop()

    def _start(self) -> "Plugin":
        from trueup_tofu.protocol.client import Plugin

        plugin = Plugin(self._program.executable(), self._access.environment)
        try:
            plugin.configure(self._access.settings)
        except BaseException:
            plugin.stop()
            raise
        return plugin

    def _stop(self) -> None:
        if self.plugin:
            self.plugin.stop()
        self.plugin = None

    def _watch(self, plugin: "Plugin") -> None:
        """Nothing else would end the plugin of a former version, or of credentials that were rotated."""
        while self.plugin is plugin:
            time.sleep(IDLE_TIME / 10)
            with self._lock:
                if self.plugin is plugin and not self._users and time.monotonic() > self._used_at + IDLE_TIME:
                    self._stop()


_sessions: dict[tuple[Program, str], _Session] = {}
_applies: dict[str, Future[sdk.Result]] = {}
_collected: dict[str, float] = {}


@contextmanager
def running(program: Program, access: sdk.PluginAccess) -> Iterator["Plugin"]:
    key = program, json.dumps([access.settings, access.environment], sort_keys=True)
    session = _sessions.setdefault(key, _Session(program, access))
    plugin = session.enter()
    try:
        yield plugin
    finally:
        session.leave()


def process_ids() -> list[int]:
    plugins = [it.plugin for it in list(_sessions.values())]
    return [it.process.pid for it in plugins if it and it.process.is_running]


def stop_all() -> None:
    for session in list(_sessions.values()):
        session.stop()


def begin(work: Callable[[], sdk.Result]) -> str:
    """Start an apply, and give the handle for `outcome`."""
    for handle, since in list(_collected.items()):
        if time.monotonic() > since + _OUTCOME_LASTS:
            _applies.pop(handle, None)
            _collected.pop(handle, None)
    if sum(not it.done() for it in list(_applies.values())) >= MOST_APPLIES:
        raise sdk.Throttled(f"plugins are making {MOST_APPLIES} changes already")

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            # Its text is left out, since nothing has taken the secrets out of that.
            failure = sdk.Rejected(f"a fault in Trueup hid the plugin's answer ({type(error).__name__})")
            future.set_result(sdk.Result(failure=failure))

    handle = secrets.token_hex(12)
    future = _applies[handle] = Future()
    threading.Thread(target=run, name="plugin-apply", daemon=True).start()
    return handle


def outcome(handle: str, patience: float = 0) -> sdk.Result | None:
    """None while it runs."""
    future = _applies.get(handle)
    if future is None:
        return sdk.Result(failure=sdk.CloudError("the agent stopped while a plugin was changing it"))
    if not wait([future], patience).done:
        return None
    _collected.setdefault(handle, time.monotonic())
    return future.result()
