"""The last snapshot's files, kept parsed, so that a commit costs what it touches."""

from collections.abc import Callable, Mapping, Sequence

from trueup.manifests.files import FileReader, ParsedFile
from trueup.manifests.managed import Draft
from trueup.manifests.objects import Key
from trueup.mappings import common_ends, revised
from trueup.source.snapshot import File


class ParsedFiles:
    def __init__(self, reader: FileReader, known: dict[File, ParsedFile] | None = None) -> None:
        self._reader = reader
        self._known = known or {}
        self._files: Sequence[File] = ()
        self.all: list[ParsedFile] = []
        self.drafts: Mapping[Key, Draft] | None = {}
        """None if two have one key."""

    def parse(self, file: File) -> ParsedFile:
        return self._known.get(file) or self._reader.read(file.path, file.read())

    def follow(self, files: Sequence[File]) -> None:
        head, tail = common_ends(self._files, files)
        going, coming = slice(head, len(self._files) - tail), files[head : len(files) - tail]
        parsed = [self.parse(file) for file in coming]

        for file in self._files[going]:
            self._known.pop(file, None)
        self._known.update(zip(coming, parsed, strict=True))
        removed = [it.manifest.key for file in self.all[going] for it in file.drafts]
        self._files, self.all[going] = files, parsed
        if self.drafts is None:
            self.drafts, removed, parsed = {}, [], self.all
        added = ((it.manifest.key, it) for file in parsed for it in file.drafts)
        self.drafts = revised(self.drafts, removed, added)

    def read_by(self, reader: FileReader, keeps: Callable[[ParsedFile], bool]) -> "ParsedFiles":
        """For other kinds. A file is not parsed again if `keeps` says that it would come out the same."""
        return ParsedFiles(reader, {file: it for file, it in self._known.items() if keeps(it)})
