"""The operator's filesystem mirror, which alone decides what can run. Nothing is ever downloaded."""

import hashlib
import os
import platform
import re
import shutil
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from trueup import sdk

_MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}
PLATFORM = f"{sys.platform}_{_MACHINES.get(platform.machine(), platform.machine())}"


@dataclass(frozen=True)
class Program:
    package: str
    file: Path
    """The executable, or the zip that holds it."""

    @property
    def name(self) -> str:
        return parts_of(self.package)[0].rpartition("/")[2]

    @property
    def stamp(self) -> str:
        """Changes when the file does. Nobody but the system can set the time of an inode's last change."""
        try:
            facts = self.file.stat()
        except OSError as error:
            raise sdk.Rejected(f"{self.file} cannot be read: {error.strerror}") from None
        text = f"{self.file} {facts.st_ino} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
        return f"{self.name}-{hashlib.sha256(text.encode()).hexdigest()[:20]}"

    def verify(self) -> None:
        pinned = parts_of(self.package)[2]
        if pinned and (actual := _checksum(self.file, self.stamp)) != pinned:
            raise sdk.Rejected(
                f"{self.file} has the checksum sha256:{actual}, and not the one that is pinned"
            )

    def executable(self) -> Path:
        """Checked anew each time, since the mirror may have changed under a running agent."""
        self.verify()
        return _unpacked(self.file, self.stamp) if self.file.suffix == ".zip" else self.file


def parts_of(package: str) -> tuple[str, str, str]:
    """Its source, its version, and its checksum if it has one."""
    named, _, checksum = package.partition("@sha256:")
    source, _, version = named.partition(":")
    return source, version, checksum


def root() -> Path | None:
    folder = os.environ.get(sdk.PLUGIN_DIR_VARIABLE)
    return Path(folder).absolute() if folder else None


def versions_of(source: str) -> dict[str, Path]:
    """Oldest first, in either of a mirror's two layouts."""
    mirror, name = root(), source.rpartition("/")[2]
    if mirror is None:
        return {}
    found = {
        it.name.split("_")[1]: it
        for it in (mirror / source).glob(f"terraform-provider-{name}_*_{PLATFORM}.zip")
    }
    for it in sorted((mirror / source).glob(f"*/{PLATFORM}/terraform-provider-{name}*"), reverse=True):
        found[it.parents[1].name] = it
    return dict(sorted(found.items(), key=lambda item: [int(it) for it in re.findall(r"\d+", item[0])]))


def newest_packages() -> list[str]:
    """One for each name."""
    mirror, newest = root(), {}
    for folder in sorted(mirror.glob("*/*/*")) if mirror else ():
        source = "/".join(folder.parts[-3:])
        if versions := list(versions_of(source)):
            newest[folder.name] = f"{source}:{versions[-1]}"
    return list(newest.values())


def find(package: str) -> Program:
    source, version, _ = parts_of(package)
    if root() is None:
        raise sdk.Rejected(
            f"give --plugin-dir or set {sdk.PLUGIN_DIR_VARIABLE}, to say where the plugins are"
        )
    versions = versions_of(source)
    if version not in versions:
        others = (
            f"it has {', '.join(versions)}" if versions else "`tofu providers mirror` fills such a folder"
        )
        raise sdk.Rejected(f"{root()} has no {source} {version} for {PLATFORM}; {others}")
    program = Program(package, versions[version])
    program.verify()
    return program


def cache_folder() -> Path:
    """For what can be made again from the mirror."""
    home = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
    return Path(home, "trueup", "plugins")


@cache
def _checksum(file: Path, stamp: str) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _unpacked(archive: Path, stamp: str) -> Path:
    folder = cache_folder() / stamp
    try:
        with zipfile.ZipFile(archive) as packed:
            name = next(
                (it for it in packed.namelist() if re.fullmatch(r"terraform-provider-[^/]+", it)), None
            )
            if name is None:
                raise sdk.Rejected(f"{archive} holds no plugin")
            if not (folder / name).exists():
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with (
                    packed.open(name) as source,
                    tempfile.NamedTemporaryFile(dir=folder, delete=False) as aside,
                ):
                    shutil.copyfileobj(source, aside)
                Path(aside.name).chmod(0o700)
                Path(aside.name).replace(folder / name)
    except (OSError, zipfile.BadZipFile) as error:
        raise sdk.Rejected(f"{archive} cannot be unpacked into {folder}: {error}") from None
    return folder / name
