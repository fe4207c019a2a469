"""The state and the secret store, with a hook around every write that a crash could split."""

import shutil
import tempfile
from collections import defaultdict
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

from trueup.manifests.files import FileReader
from trueup.state.database import FILE, Database


class Crash(BaseException):
    """The process is killed. No handler of the engine's may see it as an error to recover from."""


class SteppedDatabase(Database):
    def __init__(self, folder, step):
        self._step, self._depth = lambda name: None, 0
        super().__init__(str(folder), create=True)
        self._step = step

    @contextmanager
    def transaction(self, *, write=True):
        outermost = write and self._depth == 0
        if outermost:
            self._step("before transaction")
        self._depth += 1
        try:
            with super().transaction(write=write):
                yield
        finally:
            self._depth -= 1
        if outermost:
            self._step("after transaction")


class MemorySecrets:
    """Like the directory store, it writes one key at a time."""

    def __init__(self, step):
        self.data = defaultdict(dict)
        self.writes = 0
        self._step = step

    def get(self, name, key):
        return self.data[name].get(key)

    def exists(self, name):
        return bool(self.data[name])

    def expire(self, name, key=""):
        pass

    def put(self, name, data):
        for key, value in data.items():
            with self._writing():
                self.data[name][key] = value

    def remove(self, name, keys):
        for key in keys:
            with self._writing():
                self.data[name].pop(key, None)

    @contextmanager
    def _writing(self):
        self._step("before secret")
        yield
        self.writes += 1
        self._step("after secret")


def new_state(folder):
    """Replace the state with an empty one. Copying it is far quicker than migrating."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / FILE).write_bytes(_empty_state())


@cache
def _empty_state():
    with tempfile.TemporaryDirectory() as folder:
        with closing(Database(folder, create=True)):
            pass
        return Path(folder, FILE).read_bytes()


@contextmanager
def quick_folder():
    """A place for the state, in memory if possible. Parsed files outlive each agent."""
    parse, files = FileReader.read, {}

    def parse_once(reader, *file):
        return files.get(file) or files.setdefault(file, parse(reader, *file))

    memory = Path("/dev/shm")
    with (
        tempfile.TemporaryDirectory(dir=memory if memory.is_dir() else None) as folder,
        patch.object(FileReader, "read", parse_once),
    ):
        yield Path(folder, "state")
