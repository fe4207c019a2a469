"""A module laid out in a scratch folder with all that it needs, and its saved plan."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trueup import sdk
from trueup_tofu.workspace.command import Tofu, inherited, inherited_secrets
from trueup_tofu.workspace.config import CONFIGURATION_FILE, Setup
from trueup_tofu.workspace.fields import WorkspaceFields, is_var_file
from trueup_tofu.workspace.hiding import Secrets
from trueup_tofu.workspace.keeping import State
from trueup_tofu.workspace.scratch import Scratch
from trueup_tofu.workspace.sources import code_in, install_modules, lay_out_mirror

_DEFAULT = "default"
_TESTS = (".tftest.hcl", ".tftest.json", ".tofutest.hcl", ".tofutest.json")
_ENCRYPTS = re.compile(rb'(?m)^\s*key_provider\s+"|"key_provider"\s*:')
_LOCKED = re.compile(r"Error loading state: .*(\block|already exists)")
_NOT_FOUND = ("Failed to query available provider packages", "Failed to resolve provider packages")


class Bench:
    def __init__(
        self, setup: Setup, resource: sdk.Resource[WorkspaceFields], name: str, scratch: Scratch
    ) -> None:
        self.scratch = scratch
        self.fields = resource.fields
        self.plan_file = self.scratch.path / "plan"
        self.backend: str | None = None
        """The type of the module's own backend."""
        self.state_file: Path | None = None
        self._setup, self._resource, self._name = setup, resource, name
        self._root = self.scratch.path / "module" / self.fields.root
        self._has_workspace = True

        self._lay_out_module()
        self.tofu = Tofu(
            folder=self._root,
            variables=self._variables(),
            inputs=self._inputs(),
            secrets=Secrets.given(setup, resource, inherited_secrets()),
        )

    def initialise(self, plugins: Path | None) -> None:
        lay_out_mirror(self.scratch.path / "plugins", plugins)
        install_modules(self.tofu, self.fields.root)
        arguments = list(self.fields.init_args or ())
        if self._setup.backend_file is not None:
            arguments.insert(
                0, f"-backend-config={self._aside('config.tfbackend', self._setup.backend_file)}"
            )
        self._init(arguments)

        chosen = self._root / ".terraform/terraform.tfstate"
        self.backend = (
            sdk.get_path(json.loads(chosen.read_text()), ("backend", "type")) if chosen.exists() else None
        )
        if self.backend in ("local", "remote", "cloud"):
            why = "would be lost with the run's folder" if self.backend == "local" else "is planned elsewhere"
            raise sdk.Rejected(
                f"a state in the backend {self.backend} {why}. With no backend, the secret store keeps it"
            )
        if self.backend is None and any("backend-config=" in it for it in arguments):
            raise sdk.Rejected("there is a backendFile or a -backend-config, and no backend block for it")

    def pull(self) -> State | None:
        """The state in the module's own backend. Makes no workspace there."""
        # That one has no workspaces: its address names the state.
        if self.backend != "http":
            self._has_workspace = self._name in self.tofu("workspace", "list", "-no-color").split()
            if not self._has_workspace:
                return None
            self.tofu.variables["TF_WORKSPACE"] = self._name
        pulled = self.tofu("state", "pull", "-no-color")
        state = State.of(pulled.encode())
        if state is None and pulled.strip():
            raise sdk.Rejected(f"the backend {self.backend} gave something that is not a state")
        return state if state and state.lineage else None

    def begin_in_backend(self) -> State:
        """After `pull` has found no state."""
        if not self._has_workspace:
            self.tofu("workspace", "new", "-no-color", self._name)
        if state := self.pull():
            return state
        self.tofu("state", "push", "-no-color", str(self._aside("empty.tfstate", State.new().content)))
        if state := self.pull():
            return state
        raise sdk.CloudError(f"the backend {self.backend} has not kept the state that it was given")

    def use_locally(self, state: State) -> None:
        """Plan against this state, and leave any backend alone."""
        # Its outputs and its objects could not be read from the file, and would seem to be gone.
        if any(_ENCRYPTS.search(it.read_bytes()) for it in code_in(self._root)):
            raise sdk.Rejected(
                "an `encryption` block can be honoured only for a state that a backend has already;"
                " take it out, or begin the state there yourself"
            )
        self.tofu.variables.pop("TF_WORKSPACE", None)
        if self.backend:
            self._write(self._root / "zzz_trueup_override.tf", 'terraform {\n  backend "local" {}\n}\n')
            self._init(["-reconfigure"])
        folder = self._root if self._name == _DEFAULT else self._root / "terraform.tfstate.d" / self._name
        self.state_file = folder / "terraform.tfstate"
        self._write(self.state_file, state.content)
        self.tofu.variables["TF_WORKSPACE"] = self._name

    def plan(self, *, destroy: bool = False) -> dict[str, Any]:
        """Saves it, and returns it with its secrets. It takes no lock, and so writes nothing to a backend."""
        arguments = options(self.fields.destroy_args if destroy else self.fields.plan_args)
        mode = ["-destroy"] if destroy else []
        self.tofu("plan", "-json", "-lock=false", *mode, f"-out={self.plan_file}", private=arguments)
        plan: dict[str, Any] = json.loads(self.tofu("show", "-json", "-no-color", str(self.plan_file)))
        if plan.get("errored") or not plan.get("format_version", "").startswith("1."):
            raise sdk.Rejected(
                "tofu made a plan that is incomplete or in an unknown format, so it is not used"
            )
        return plan

    def _init(self, arguments: Sequence[str]) -> None:
        mirror = self.scratch.path / "plugins"
        try:
            self.tofu(
                "init", "-json", "-input=false", "-get=false", f"-plugin-dir={mirror}", private=arguments
            )
        except sdk.Rejected as error:
            if any(words in str(error) for words in _NOT_FOUND):
                raise sdk.Rejected(
                    f"providers come only from --plugin-dir, with no download. {error}"
                ) from None
            # Workspaces that share a new backend all try to begin its default state, and one of them wins.
            if _LOCKED.search(str(error)):
                raise sdk.Throttled(f"its backend is locked for now. {error}") from None
            raise

    def _lay_out_module(self) -> None:
        assert self._resource.supplies is not None
        fields, top = self.fields, self.scratch.path / "module"
        if fields.source == "Inline":
            self._write(
                top / ("main.tf.json" if fields.inline_format == "JSON" else "main.tf"), fields.module
            )
        for name, content in self._resource.supplies.files.items():
            # Nothing runs a module's tests, and `init` would ask for the modules and plugins that they use.
            if not name.endswith(_TESTS):
                self._write(top / name, content)
        # To OpenTofu, a folder with no code asks for everything to be destroyed.
        if not code_in(self._root):
            raise sdk.Rejected(f"the folder {Path(fields.folder or '', fields.root)} has no .tf file")
        if self._setup.configuration is not None:
            self._write(self._root / CONFIGURATION_FILE, self._setup.configuration)
        for name, text in self._setup.credentials.items():
            self._write(self._root / name, text)

    def _variables(self) -> dict[str, str]:
        own = {
            it.name or "": self._resource.secrets.get(f"env[{index}].secretKeyRef", it.value or "")
            for index, it in enumerate(self.fields.env or ())
        }
        # An empty configuration, so that the machine's own is not read.
        ours = {
            "TF_CLI_CONFIG_FILE": str(self._aside("tofurc", "")),
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
        }
        return inherited(own) | own | ours | {"CHECKPOINT_DISABLE": "1"}

    def _inputs(self) -> list[str]:
        """The last one wins."""
        fields, files = self.fields, []
        for index, it in enumerate(fields.var_files or ()):
            name = f"varFiles-{index}.tfvars{'.json' if it.format == 'JSON' else ''}"
            files.append(self._aside(name, self._resource.secrets[f"varFiles[{index}].secretKeyRef"] + "\n"))
        if fields.varmap:
            files.append(self._aside("varmap.tfvars.json", json.dumps(fields.varmap)))
        return [
            *filter(is_var_file, fields.plan_args or ()),
            *(f"-var-file={file}" for file in files),
            *(f"-var={it.key}={it.value or ''}" for it in fields.vars or ()),
        ]

    def _aside(self, name: str, content: str | bytes) -> Path:
        self._write(self.scratch.path / name, content)
        return self.scratch.path / name

    def _write(self, file: Path, content: str | bytes | None) -> None:
        data = content if isinstance(content, bytes) else (content or "").encode()
        if file.exists():
            raise sdk.Rejected(
                f"two files are called {file.name}; rename the module's, or the ProviderConfig's"
            )
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        # The commit's files come without their modes.
        file.chmod(0o700 if data.startswith(b"#!") else 0o600)


def options(arguments: Sequence[str] | None) -> list[str]:
    """Files of variables are among the inputs already."""
    return [it for it in arguments or () if not is_var_file(it)]
