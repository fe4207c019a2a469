"""Where modules and providers come from: the commit and the operator's mirror, and never the network."""

import json
import posixpath
from functools import cache
from pathlib import Path

from trueup import sdk
from trueup_tofu.workspace.command import Tofu
from trueup_tofu.workspace.fields import leads_out

MOST_CALLS = 500

_CODE = (".tf", ".tofu", ".tf.json", ".tofu.json")
_DEFAULT_HOST, _OTHER_HOST = "registry.opentofu.org", "registry.terraform.io"


def code_in(folder: Path) -> list[Path]:
    return (
        [it for it in folder.iterdir() if it.name.endswith(_CODE) and it.is_file()] if folder.is_dir() else []
    )


def install_modules(tofu: Tofu, root: str) -> None:
    """List them as `tofu get` would, so that `init` can run with fetching off. `root` is the entrypoint."""

    @cache
    def calls_in(folder: str) -> dict[str, str]:
        if not any(b"module" in it.read_bytes() for it in code_in(tofu.folder / folder)):
            return {}
        shown = json.loads(tofu("show", "-json", "-no-color", f"-module={folder}", inputs=False))
        return {
            name: it.get("source", "") for name, it in shown["root_module"].get("module_calls", {}).items()
        }

    installed = [{"Key": "", "Source": "", "Dir": "."}]
    for parent in installed:
        for name, source in calls_in(parent["Dir"]).items():
            key = f"{parent['Key']}.{name}".lstrip(".")
            folder = posixpath.normpath(posixpath.join(parent["Dir"], source))
            if not source.startswith(("./", "../")):
                raise sdk.Rejected(
                    f"the module {key} has a remote source, and nothing is downloaded."
                    " Commit it inside the Workspace's folder, and give a source that begins with ./ or ../"
                )
            if leads_out(posixpath.normpath(posixpath.join(root, folder))):
                raise sdk.Rejected(
                    f"the module {key} lies outside the Workspace's folder."
                    " Give a folder that holds both as `module`, and the root module as `entrypoint`"
                )
            if not code_in(tofu.folder / folder):
                raise sdk.Rejected(f"the module {key} has the source {source}, where there is no .tf file")
            if len(installed) > MOST_CALLS or key.count(".") > 20:
                raise sdk.Rejected("its modules call each other in a circle, or are too many")
            installed.append({"Key": key, "Source": source, "Dir": folder})

    listing = tofu.folder / ".terraform/modules/modules.json"
    listing.parent.mkdir(parents=True)
    listing.write_text(json.dumps({"Modules": installed}))


def lay_out_mirror(mirror: Path, plugins: Path | None) -> None:
    """Links to the operator's plugins. A short source, as `hashicorp/aws`, finds those of either registry."""
    mirror.mkdir()
    packages = [*plugins.glob("*/*/*/*/*_*"), *plugins.glob("*/*/*/*.zip")] if plugins else []
    for is_alias in (False, True):
        for package in packages:
            assert plugins is not None
            host, *rest = package.relative_to(plugins).parts
            link = mirror.joinpath(_DEFAULT_HOST if is_alias and host == _OTHER_HOST else host, *rest)
            if not link.is_symlink():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(package.absolute())
