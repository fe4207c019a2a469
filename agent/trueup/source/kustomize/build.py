"""Runs kustomize on a copy of its inputs. Any thread may call `build`."""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from trueup.deadline import OutOfTime, is_limited
from trueup.source.kustomize import confined
from trueup.source.kustomize.inputs import Inputs, Unbuildable
from trueup.source.snapshot import MAX_FILE_BYTES, File, SourceUnavailable

BUILD_SECONDS = 60.0
MOST_INPUT_BYTES = 32 * 2**20

NOT_INSTALLED = (
    "has to be built, and kustomize is not installed, or not on PATH. "
    "Install kustomize 5 and start Trueup again, or commit what it builds"
)


class BuildInterrupted(SourceUnavailable):
    """Another try may do better."""


def build(inputs: Inputs, contents: Mapping[str, bytes]) -> tuple[File, ...]:
    """A file for each manifest, and never none.

    Raises `Unbuildable` if the commit is to blame, or else `BuildInterrupted`.
    """
    program = shutil.which("kustomize")
    if program is None:
        raise Unbuildable(inputs.name, NOT_INSTALLED)
    if sum(map(len, contents.values())) > MOST_INPUT_BYTES:
        raise Unbuildable(inputs.name, f"names more than {MOST_INPUT_BYTES // 2**20} MiB of files")

    result = _outcome(str(Path(program).absolute()), inputs, frozenset(contents.items()))
    if isinstance(result, str):
        raise Unbuildable(inputs.name, result)
    return result


# A directory is read at every poll, and most commits touch no input.
@lru_cache(maxsize=8)
def _outcome(program: str, inputs: Inputs, contents: frozenset[tuple[str, bytes]]) -> tuple[File, ...] | str:
    try:
        with tempfile.TemporaryDirectory(prefix="trueup-kustomize-") as scratch:
            root = Path(scratch).resolve() / "tree"
            _copy(inputs, contents, root)
            status, output, errors = _run(program, root, inputs.start)
    except subprocess.TimeoutExpired:
        if is_limited():
            # A stranger's build is not tried again.
            raise OutOfTime(f"kustomize does not build it in {BUILD_SECONDS:g} s") from None
        raise BuildInterrupted(f"kustomize did not build {inputs.name} in {BUILD_SECONDS:g} s") from None
    except OSError as error:
        raise BuildInterrupted(f"cannot build {inputs.name}: {error}") from None

    if len(output) >= confined.MOST_OUTPUT or "out of memory" in errors or "cannot allocate" in errors:
        return "is too large for kustomize to build within its limits. Split it among several agents"
    if status < 0:
        raise BuildInterrupted(f"kustomize was ended by signal {-status} while it built {inputs.name}")
    if status:
        return f"kustomize cannot build it: {_cause(errors.replace(f'{root}/', ''), contents)}"

    documents = [it for it in re.split(rb"(?m)^---\n", output) if it.strip()]
    if not documents:
        return "builds to nothing, which is not taken for the removal of everything. List its `resources`"
    if max(map(len, documents)) > MAX_FILE_BYTES:
        return f"builds a manifest of more than {MAX_FILE_BYTES // 2**20} MiB"
    return _files(inputs.name, documents)


def _copy(inputs: Inputs, contents: frozenset[tuple[str, bytes]], root: Path) -> None:
    for folder in inputs.folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
    for path, content in contents:
        with (root / path).open("xb") as file:
            file.write(content)
    # Last, so that nothing is written through one.
    for link, target in inputs.links:
        (root / link).symlink_to(target)


def _run(program: str, root: Path, start: str) -> tuple[int, bytes, str]:
    # Files, since their size can be bounded.
    output, errors = root.with_name("output"), root.with_name("errors")
    command = [sys.executable, "-P", confined.__file__, program, "build", str(root / start)]
    with output.open("wb") as out, errors.open("wb") as err:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, timeout=BUILD_SECONDS
        )
    return done.returncode, output.read_bytes(), errors.read_text(errors="replace")


def _cause(errors: str, contents: frozenset[tuple[str, bytes]]) -> str:
    # kustomize quotes what it cannot use.
    if any(re.search(rb"(?i:secretGenerator)|kind\W+Secret\b", content) for _, content in contents):
        return "its words are left out, since they could quote a Secret. Run `kustomize build` to see them"
    words = " ".join(line for line in errors.splitlines() if not line.startswith("# Warning"))
    return " ".join(words.removeprefix("Error: ").split())[:1000] or "it gave no reason"


def _files(name: str, documents: list[bytes]) -> tuple[File, ...]:
    """Each is named for its manifest, so that an error tells which, and the others are not parsed again."""
    files: dict[str, File] = {}
    for number, document in enumerate(documents, 1):
        path = f"{name}#{_label(document.decode(errors='replace'))}"
        if path in files:
            path += f"~{number}"
        files[path] = _file(path, document)
    return tuple(files[path] for path in sorted(files))


def _label(document: str) -> str:
    # kustomize always writes in this one style.
    metadata = document.partition("\nmetadata:\n")[2]
    metadata = re.split(r"(?m)^\S", metadata, maxsplit=1)[0]
    places = (("kind", document), ("  namespace", metadata), ("  name", metadata))
    found = (re.search(rf"(?m)^{key}: \W?([\w.-]{{1,253}})", text) for key, text in places)
    return "/".join(it[1] for it in found if it)


def _file(path: str, content: bytes) -> File:
    blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
    return File(path=path, blob=blob, read=lambda: content)
