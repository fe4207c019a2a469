"""An export as files: checked as a commit would be, and never written over anything."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path

from trueup.catalog import Catalog
from trueup.errors import TrueupError
from trueup.export.documents import Document
from trueup.manifests.contents import ContentReader
from trueup.source.snapshot import File
from trueup.spelling import listing


def as_files(documents: Iterable[Document], *, each_apart: bool) -> dict[str, str]:
    files: dict[str, str] = defaultdict(str)
    for it in documents:
        stem = f"{it.entry.provider.name}-{it.entry.service}-{it.key.kind.lower()}"
        files[f"{stem}/{it.key.name}.yaml" if each_apart else f"{stem}.yaml"] += it.text
    return files


def write_new(folder: Path, files: Mapping[str, str]) -> None:
    """Writes none if any is there already."""
    paths = {folder / name: text for name, text in files.items()}
    try:
        if there := [path for path in paths if path.exists() or path.is_symlink()]:
            raise TrueupError(
                f"{listing(there)} would be overwritten, so nothing was written; give --to another folder"
            )
        for path, text in paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise TrueupError(f"{error.filename or folder} cannot be written: {error.strerror}") from None


def mistakes_in(catalog: Catalog, document: Document) -> list[str]:
    """The cloud may hold what no manifest can say, such as a value that is newer than its kind."""
    content = document.text.encode()
    file = File(path="export.yaml", blob=sha256(content).hexdigest(), read=lambda: content)
    return [it.message for it in ContentReader(catalog).parse(file).problems if not it.warning]
