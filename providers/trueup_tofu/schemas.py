"""A plugin's schema, kept on disk so that reading manifests starts no plugin and parses only their types."""

import contextlib
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from trueup_tofu.mirror import Program, cache_folder
from trueup_tofu.protocol.schema import PluginSchema

# With these, a plugin that is only asked for its schema looks for no machine's identity.
_OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}


class _Folder(Mapping[str, bytes]):
    def __init__(self, archive: zipfile.ZipFile, prefix: str) -> None:
        self._archive = archive
        self._names = {it.removeprefix(prefix): it for it in archive.namelist() if it.startswith(prefix)}

    def __getitem__(self, name: str) -> bytes:
        return self._archive.read(self._names[name])

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def schema_of(program: Program) -> PluginSchema:
    """It has no data sources. A cache that is damaged or cannot be written only costs time."""
    file = cache_folder() / f"{program.stamp}.schema"
    with contextlib.suppress(OSError, KeyError, ValueError, zipfile.BadZipFile):
        return _load(file)

    from trueup_tofu.protocol.client import Plugin

    with Plugin(program.executable(), _OFFLINE) as plugin:
        schema = plugin.schema
    with contextlib.suppress(OSError):
        _save(schema, file)
    return schema


def _load(file: Path) -> PluginSchema:
    archive = zipfile.ZipFile(file)
    return PluginSchema(
        protocol=int(archive.read("protocol")),
        raw_provider=archive.read("provider"),
        raw_meta=b"",
        resources=_Folder(archive, "resources/"),
        data_sources={},
        identities=_Folder(archive, "identities/"),
    )


def _save(schema: PluginSchema, file: Path) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as aside:
        with zipfile.ZipFile(Path(aside, file.name), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("protocol", str(schema.protocol))
            archive.writestr("provider", schema.raw_provider)
            for folder, parts in (("resources", schema.resources), ("identities", schema.identities)):
                for name, raw in parts.items():
                    archive.writestr(f"{folder}/{name}", raw)
        Path(aside, file.name).replace(file)
