"""The secret store: named secrets of a few keys each."""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from trueup.errors import TrueupError
from trueup.folders import check_is_own_folder, make_private_folder
from trueup.manifests.objects import RESERVED_NAMESPACE, SecretName


class SecretStoreError(TrueupError):
    pass


class SecretStore(Protocol):
    def get(self, name: SecretName, key: str) -> str | None:
        """None only if the key is certainly not there."""

    def read(self, name: SecretName) -> dict[str, str]:
        """All its keys. Empty only if it is certainly not there."""

    def exists(self, name: SecretName) -> bool: ...

    def expire(self, name: SecretName, key: str = "") -> None:
        """Read it afresh the next time. Another replica may have written it."""

    def put(self, name: SecretName, data: Mapping[str, str]) -> None:
        """Write these keys durably, and leave the secret's others."""

    def remove(self, name: SecretName, keys: Iterable[str]) -> None:
        """Remove these keys, and the secret itself if it has no other."""


class DirectoryStore:
    """Files at NAMESPACE/NAME/KEY, which only their owner can read.

    A namespace's folder that is setgid and readable by its group, as a pod's fsGroup makes it, is shared
    with that group. Trueup never makes one so itself.
    """

    def __init__(self, root: Path) -> None:
        self._root = root

    def get(self, name: SecretName, key: str) -> str | None:
        with self._explained(name):
            try:
                return self._folder(name).joinpath(key).read_bytes().decode()
            except FileNotFoundError:
                return None

    def read(self, name: SecretName) -> dict[str, str]:
        folder = self._folder(name)
        with self._explained(name):
            files = sorted(folder.iterdir()) if folder.is_dir() else []
        # Two dots begin a value that is being written, and a Kubernetes volume's own entries.
        found = {it.name: self.get(name, it.name) for it in files if not it.name.startswith("..")}
        return {key: value for key, value in found.items() if value is not None}

    def exists(self, name: SecretName) -> bool:
        with self._explained(name):
            return self._folder(name).is_dir() and any(
                not it.name.startswith("..") for it in self._folder(name).iterdir()
            )

    def expire(self, name: SecretName, key: str = "") -> None:
        """Nothing is cached."""

    def put(self, name: SecretName, data: Mapping[str, str]) -> None:
        folder = self._folder(name)
        with self._explained(name):
            make_private_folder(self._root)
            folder.parent.mkdir(mode=0o700, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            is_shared = name.namespace != RESERVED_NAMESPACE and _is_shared(folder.parent)
            if is_shared and not _is_shared(folder):
                folder.chmod(0o2750)
            for key, value in data.items():
                _replace(folder / key, value.encode(), 0o640 if is_shared else 0o600)
            for changed in (folder, folder.parent, self._root):
                _sync(changed)

    def remove(self, name: SecretName, keys: Iterable[str]) -> None:
        folder = self._folder(name)
        with self._explained(name):
            for key in keys:
                (folder / key).unlink(missing_ok=True)
            if folder.is_dir() and not self.exists(name):
                # A crash may have left a value that was being written.
                for leftover in folder.iterdir():
                    leftover.unlink()
                folder.rmdir()

    def _folder(self, name: SecretName) -> Path:
        return self._root / name.namespace / name.name

    @contextmanager
    def _explained(self, name: SecretName) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SecretStoreError(f"the secret {name} in {self._root} cannot be used: {error}") from None
        except UnicodeError:
            raise SecretStoreError(f"the secret {name} in {self._root} is not UTF-8 text") from None


def open_store(location: str, owner: str | None = None) -> SecretStore:
    sort, _, prefix = location.partition(":")
    if sort == "aws-secretsmanager":
        from trueup.secrets.aws import SecretsManagerStore

        return SecretsManagerStore(prefix, owner)
    if location == "kubernetes":
        if find_spec("lightkube") is None:
            raise SecretStoreError("--secrets kubernetes needs an extra: pip install 'trueup[kubernetes]'")
        from trueup.secrets.kubernetes import KubernetesStore

        return KubernetesStore(owner)
    if sort == "kubernetes":
        raise SecretStoreError("--secrets kubernetes takes nothing after it; each secret names its namespace")
    root = Path(location)
    check_is_own_folder(root)
    if root.is_dir():
        # One that was filled by hand must not be committed either. A read-only mount cannot be.
        with suppress(OSError):
            make_private_folder(root)
    return DirectoryStore(root)


def _is_shared(folder: Path) -> bool:
    shared = stat.S_ISGID | stat.S_IRGRP | stat.S_IXGRP
    return folder.stat().st_mode & shared == shared


def _replace(file: Path, content: bytes, mode: int) -> None:
    """Written aside and renamed, so that a reader never sees half a value."""
    descriptor, aside = tempfile.mkstemp(dir=file.parent, prefix="..")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        Path(aside).replace(file)
    finally:
        Path(aside).unlink(missing_ok=True)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
