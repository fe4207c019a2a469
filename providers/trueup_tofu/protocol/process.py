"""A plugin's process. It has only the environment that it is given, and cannot outlive ours."""

import select
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from trueup import sdk

_STARTING_TIME = 120.0
_HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5,6",
}
# Its log is thrown away, since it quotes requests. Not writing it saves the plugin much of its time.
_QUIET = {"TF_LOG_SDK": "off", "TF_LOG_SDK_PROTO": "off", "CHECKPOINT_DISABLE": "1"}
# Its input closes when we end, however that happens. It then ends its process group, which the plugin is in.
_WATCHER = 'read line; rm -rf "$0"; kill -s KILL 0'


class NotStarted(sdk.Rejected):
    pass


class Process:
    def __init__(self, program: Path, environment: Mapping[str, str]) -> None:
        # Only we may enter it, and so only we can reach the socket.
        self._folder = tempfile.mkdtemp(prefix="trueup-plugin-")
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER, self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": "/usr/bin:/bin"},
            process_group=0,
        )
        name = program.name.removeprefix("terraform-provider-").partition("_")[0]
        places = {"PLUGIN_UNIX_SOCKET_DIR": self._folder, "TMPDIR": self._folder}
        try:
            self._plugin = subprocess.Popen(
                [program.absolute()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={
                    **environment,
                    **_HANDSHAKE,
                    **_QUIET,
                    **places,
                    f"TF_LOG_PROVIDER_{name.upper()}": "off",
                },
                cwd=self._folder,
                process_group=self._watcher.pid,
            )
        except OSError as error:
            self._end_group()
            raise NotStarted(f"{program} cannot be run: {error.strerror}") from None
        try:
            self.protocol, self.socket = self._handshake(program)
        except BaseException:
            self.stop()
            raise

    @property
    def pid(self) -> int:
        return self._plugin.pid

    @property
    def is_running(self) -> bool:
        return self._plugin.poll() is None

    def stop(self) -> None:
        self._plugin.kill()
        self._plugin.wait()
        if self._plugin.stdout:
            self._plugin.stdout.close()
        self._end_group()

    def _end_group(self) -> None:
        if self._watcher.stdin:
            self._watcher.stdin.close()
        self._watcher.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _handshake(self, program: Path) -> tuple[int, str]:
        output = self._plugin.stdout
        assert output is not None
        if not select.select([output], [], [], _STARTING_TIME)[0]:
            raise NotStarted(f"{program} did not start within {_STARTING_TIME:.0f} s")
        match output.readline(4096).decode(errors="replace").strip().split("|"):
            case ["1", "5" | "6" as protocol, "unix", socket, "grpc", *_]:
                return int(protocol), socket
            case [""]:
                raise NotStarted(f"{program} ended as it started; run it by hand to see why")
        raise NotStarted(f"{program} does not speak the plugin protocol 5 or 6 on a Unix socket")
