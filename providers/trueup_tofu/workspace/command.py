"""Calling `tofu`: with which variables, for how long, and how its failures read."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trueup import sdk
from trueup_tofu.workspace.hiding import Secrets

SECONDS = 600.0
"""For each command but an apply, which takes as long as it needs."""

# What any program needs, and the clouds' usual credentials. Nothing else of ours is passed on.
_INHERITED = re.compile(
    r"PATH|HOME|USER|TMPDIR|TZ|LANG|LC_\w+|SSL_CERT_(FILE|DIR)|(?i:(https?|no)_proxy)|NO_GCE_CHECK"
    r"|(AWS|GOOGLE|GCLOUD|CLOUDSDK|GCE|ARM|AZURE|KUBERNETES_SERVICE)_\w+"
)
_IS_SECRET = re.compile(r"SECRET|TOKEN|PASSWORD|CREDENTIALS|_KEY")
_LONGEST_ARGUMENTS = 120_000
_MOST_ERRORS = 3


def program() -> str:
    found = shutil.which("tofu")
    if found is None:
        raise sdk.Rejected("tofu is not installed, or not on PATH; a Workspace needs OpenTofu 1.11 or later")
    return str(Path(found).absolute())


def inherited(own: Mapping[str, str]) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    if "AWS_ACCESS_KEY_ID" in own:
        # It belongs to another key.
        variables.pop("AWS_SESSION_TOKEN", None)
    return variables


def inherited_secrets() -> Iterator[str]:
    # A dummy, as for an emulator, would mask ordinary words.
    return (value for name, value in inherited({}).items() if _IS_SECRET.search(name) and len(value) >= 16)


@dataclass(kw_only=True)
class Tofu:
    folder: Path
    variables: dict[str, str] = field(repr=False)
    inputs: Sequence[str] = field(repr=False)
    """The `-var` and `-var-file` arguments, which every command may need."""
    secrets: Secrets = field(repr=False)

    def environment(self, private: Sequence[str]) -> dict[str, str]:
        """Arguments that may be secret go in a variable, and so stay out of the list of processes."""
        arguments = shlex.join(private)
        if len(arguments.encode()) > _LONGEST_ARGUMENTS:
            raise sdk.Rejected("its vars are too long to pass as arguments; move some to varmap")
        return self.variables | {"TF_CLI_ARGS": arguments}

    def __call__(self, *arguments: str, private: Sequence[str] = (), inputs: bool = True) -> str:
        name = " ".join(["tofu", *(it for it in arguments[:2] if not it.startswith("-"))])
        try:
            process = subprocess.Popen(
                [program(), *arguments],
                cwd=self.folder,
                env=self.environment([*private, *(self.inputs if inputs else ())]),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise sdk.Rejected(f"{name} cannot be started: {self.secrets.masked(str(error))}") from None
        with process:
            try:
                output, errors = process.communicate(timeout=SECONDS)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise sdk.CloudError(f"{name} did not end within {SECONDS:g} s") from None
        if process.returncode < 0:
            raise sdk.CloudError(f"{name} was ended by signal {-process.returncode}")
        if process.returncode:
            raise sdk.Rejected(f"{name} failed: {cause(output, errors, self.secrets, self.folder)}")
        return output


def events(log: str) -> Iterator[dict[str, Any]]:
    """What a command says with `-json`."""
    for line in log.splitlines():
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict):
                yield event


def cause(log: str, errors: str, secrets: Secrets, folder: Path) -> str:
    """The same for the same failure, and never with the source lines or the values that OpenTofu quotes."""
    failures = [it for it in events(log) if it.get("@level") == "error"]
    # What goes wrong with a backend comes as a bare message.
    told = [_from_event(it) for it in failures if "diagnostic" in it] or [it["@message"] for it in failures]
    causes = list(dict.fromkeys(told or _from_text(errors))) or ["it gave no reason"]
    # Masked before it is cut, so that no part of a secret is left.
    shown = [_tidied(secrets.masked(it), folder) for it in causes[:_MOST_ERRORS]]
    more = f"; and {len(causes) - len(shown)} more" if len(causes) > len(shown) else ""
    return "; ".join(shown) + more


def _from_event(event: Mapping[str, Any]) -> str:
    it, place = event["diagnostic"], event["diagnostic"].get("range")
    where = f"{place['filename']}:{place['start']['line']}" if place else ""
    return _worded(where, it.get("address", ""), it["summary"], it.get("detail", ""))


def _from_text(errors: str) -> Iterator[str]:
    for text in re.split(r"(?m)^Error: ", errors)[1:] or filter(str.strip, [errors[-2000:]]):
        place = re.search(r"(?m)^  on (\S+) line (\d+)", text)
        words = [line for line in text.splitlines() if line and not line.startswith(" ")]
        yield _worded(f"{place[1]}:{place[2]}" if place else "", "", "".join(words[:1]), " ".join(words[1:]))


def _worded(where: str, address: str, summary: str, detail: str) -> str:
    if ".tfvars" in where:
        # What is wrong with a file of variables is told by quoting it, and it may be a secret.
        summary, detail = re.sub(r'".*"', "...", summary), ""
    return ": ".join(filter(None, [where, address, summary, detail]))


def _tidied(text: str, folder: Path) -> str:
    text = re.sub(r"[^\s\"']*/trueup-workspace-\w+/", "", " ".join(text.replace(f"{folder}/", "").split()))
    return re.sub(r"(?i)(Request|Host) ?ID: [^\s,]*,? ?", "", text)[:600]
