"""The commands and their flags."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from trueup.cli import options as o
from trueup.cli.help import Command, Group
from trueup.errors import TrueupError

app = typer.Typer(
    help="Keeps a cloud true to a Git repository of Crossplane manifests, and never deletes by accident.",
    cls=Group,
    rich_markup_mode=None,
    add_completion=False,
    no_args_is_help=True,
    # Its tracebacks can show local variables, and those may hold secrets.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
command = partial(app.command, cls=Command)

Name = Annotated[str, typer.Argument(metavar="KIND/NAME", help="For example, bucket/logs.")]
SecondName = Annotated[
    str | None, typer.Argument(metavar="[NAME]", help="The name, if not given as KIND/NAME.")
]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"trueup {version('trueup')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


@command(rich_help_panel="Apply")
def run(
    repo: o.Repo = None,
    branch: o.Branch = None,
    path: o.SubPath = "",
    directory: o.Dir = None,
    ssh_key: o.SshKey = None,
    known_hosts: o.KnownHosts = None,
    forge: o.Forge = None,
    forge_url: o.ForgeUrl = None,
    forge_repo: o.ForgeRepo = None,
    app_id: o.AppId = None,
    app_key: o.AppKey = None,
    interval: Annotated[str, o.flag("interval", "How often to look for commits and pull requests.")] = "10s",
    drift_interval: Annotated[str, o.flag("drift-interval", "How often to look for drift.")] = "60s",
    listen: Annotated[str, o.flag("listen", "Where to serve the dashboard and the rest.")] = "127.0.0.1:8080",
    public_url: Annotated[
        str | None, o.flag("public-url", "The dashboard's address, for links to it.", metavar="URL")
    ] = None,
    once: Annotated[bool, o.flag("once", "Converge and exit: 0 done, 1 failed, 3 held.")] = False,
    timeout: Annotated[str, o.flag("timeout", "How long --once may take.")] = "30m",
    observe_only: o.ObserveOnly = False,
    allow_code: o.AllowCode = False,
    max_deletes: o.MaxDeletes = 5,
    function: o.FunctionAddresses = None,
    certificates: o.FunctionCertificates = None,
    cache: Annotated[
        Path | None, o.flag("cache", "Where to keep clones, if not with the state.", metavar="DIR")
    ] = None,
    log_format: Annotated[
        o.LogFormat, o.flag("log-format", "auto is text on a terminal.")
    ] = o.LogFormat.AUTO,
    log_level: Annotated[o.LogLevel, o.flag("log-level", "The least level to log.")] = o.LogLevel.INFO,
    state: o.State = o.STATE,
    owner: o.Owner = None,
    secrets: o.Secrets = o.SECRETS,
    plugin_dir: o.PluginDir = None,
) -> None:
    """Follow a repository or a directory: apply each commit, and repair drift."""
    source = o.SourceFlags(repo, branch, path, directory, ssh_key, known_hosts)
    if not source.url and not directory:
        raise typer.BadParameter("give --repo URL or --dir DIR")
    poll, drift = o.seconds(interval, "--interval"), o.seconds(drift_interval, "--drift-interval")
    limit, where = o.seconds(timeout, "--timeout"), o.address(listen)

    from trueup.cli.agent import Setup
    from trueup.cli.logs import configure_logs
    from trueup.cli.opening import cache_folder
    from trueup.cli.run import run_agent, run_once
    from trueup.cli.showing import Showing
    from trueup.reconcile.engine import Options

    masker = configure_logs(log_format, log_level)
    options = Options(
        drift_interval=drift,
        max_deletes=max_deletes,
        observe_only=observe_only,
        allow_code=allow_code,
        once=once,
        remotes=o.remotes(function, certificates),
    )
    common = o.Common(state, owner, secrets)
    setup = Setup(
        source=source,
        forge=o.ForgeFlags(forge, forge_url, forge_repo, app_id, app_key),
        common=common,
        options=options,
        masker=masker,
        showing=Showing(public_url, masker, options),
        interval=poll,
        cache=cache_folder(common, cache),
    )
    if once:
        raise typer.Exit(run_once(setup, limit))
    run_agent(setup, where)


@command(rich_help_panel="Apply")
def plan(
    repo: o.Repo = None,
    branch: o.Branch = None,
    path: o.SubPath = "",
    directory: o.Dir = None,
    ssh_key: o.SshKey = None,
    known_hosts: o.KnownHosts = None,
    base: Annotated[
        str | None, o.flag("base", "Without state, the commit to judge removals against.", metavar="REV")
    ] = None,
    pull_request: Annotated[
        bool, o.flag("pull-request", "Trust only --base, as the agent does for a pull request.")
    ] = False,
    output: Annotated[o.PlanFormat, o.flag("output", "How to print it.", "-o")] = o.PlanFormat.TEXT,
    exit_code: Annotated[bool, o.flag("exit-code", "Exit with 3 if there are changes.")] = False,
    allow_code: o.AllowCode = False,
    max_deletes: o.MaxDeletes = 5,
    function: o.FunctionAddresses = None,
    certificates: o.FunctionCertificates = None,
    state: o.State = o.STATE,
    owner: o.Owner = None,
    secrets: o.Secrets = o.SECRETS,
    plugin_dir: o.PluginDir = None,
) -> None:
    """Show what `run` would do, against the real cloud, writing nothing. Reads `.` by default."""
    from trueup.cli.plan import show_plan

    source = o.SourceFlags(repo, branch, path, directory, ssh_key, known_hosts)
    common = o.Common(state, owner, secrets)
    remotes = o.remotes(function, certificates)
    result = show_plan(
        source, common, base, max_deletes, remotes, output, pull_request=pull_request, allow_code=allow_code
    )
    raise typer.Exit(1 if result is None else 3 if exit_code and result.changes else 0)


@command(rich_help_panel="Apply")
def validate(
    directory: Annotated[Path, typer.Argument(metavar="[DIR]", help="The folder of manifests.")] = Path(),
    path: o.SubPath = "",
    strict: Annotated[bool, o.flag("strict", "Count warnings as errors.")] = False,
    function: o.FunctionAddresses = None,
    certificates: o.FunctionCertificates = None,
    plugin_dir: o.PluginDir = None,
) -> None:
    """Check all that can be checked offline."""
    from trueup.cli.validate import validate_directory

    remotes = o.remotes(function, certificates)
    raise typer.Exit(0 if validate_directory(directory, path, remotes, strict=strict) else 1)


@command(rich_help_panel="Apply")
def render(
    composite: Annotated[Path, typer.Argument(metavar="XR", help="A composite or, with --xrd, a claim.")],
    composition: Annotated[Path, typer.Argument(metavar="COMPOSITION", help="In either mode.")],
    functions: Annotated[
        Path | None, typer.Argument(metavar="[FUNCTIONS]", help="Not needed for the built-in ones.")
    ] = None,
    xrd: Annotated[list[Path] | None, o.flag("xrd", "The XRD, for its defaults and its claims.")] = None,
    observed: Annotated[
        list[Path] | None, o.flag("observed-resources", "Composed resources that already exist.", "-o")
    ] = None,
    required: Annotated[
        list[Path] | None,
        o.flag("required-resources", "Objects that functions may ask for.", "--extra-resources", "-e"),
    ] = None,
    credentials: Annotated[
        list[Path] | None, o.flag("function-credentials", "The Secrets that steps name.", "-s")
    ] = None,
    context_files: Annotated[
        list[str] | None, o.flag("context-files", "A file to put in the context.", metavar="KEY=FILE")
    ] = None,
    context_values: Annotated[
        list[str] | None, o.flag("context-values", "A value to put in the context.", metavar="KEY=JSON")
    ] = None,
    function: o.FunctionAddresses = None,
    annotations: Annotated[
        list[str] | None,
        o.flag("function-annotations", "An annotation for every Function.", "-a", metavar="KEY=VALUE"),
    ] = None,
    full: Annotated[bool, o.flag("include-full-xr", "Print the XR's spec and metadata too.", "-x")] = False,
    results: Annotated[bool, o.flag("include-function-results", "Print what functions said.", "-r")] = False,
    context: Annotated[bool, o.flag("include-context", "Print the last context.", "-c")] = False,
    timeout: Annotated[str, o.flag("timeout", "How long the render may take.")] = "1m",
) -> None:
    """Print what a Composition makes of one composite, as `crossplane render` does. Needs no cloud."""
    from trueup.cli.render import Flags, show_render

    flags = Flags(
        composite=composite,
        composition=composition,
        functions=[functions] if functions else [],
        definitions=xrd or (),
        observed=observed or (),
        required=required or (),
        credentials=credentials or (),
        context_files=context_files or (),
        context_values=context_values or (),
        addresses=o.function_addresses(function),
        annotations=annotations or (),
        full_composite=full,
        results=results,
        context=context,
        timeout=o.seconds(timeout, "--timeout"),
    )
    raise typer.Exit(0 if show_render(flags) else 1)


@command(rich_help_panel="Inspect")
def get(
    what: Annotated[
        str,
        typer.Argument(
            metavar="WHAT",
            help="managed, claim, composite, composition, xrd, orphans, holds, providers, or a kind.",
        ),
    ],
    name: SecondName = None,
    output: Annotated[o.Listing, o.flag("output", "How to print it.", "-o")] = o.Listing.TABLE,
    namespace: o.Namespace = None,
    selector: Annotated[str, o.flag("selector", "Labels, as in team=web,tier!=test.", "-l")] = "",
    state: o.State = o.STATE,
    owner: o.Owner = None,
    secrets: o.Secrets = o.SECRETS,
    plugin_dir: o.PluginDir = None,
) -> None:
    """List what the state knows, whether or not the agent runs."""
    from trueup.cli.get import show_items

    show_items(o.Common(state, owner, secrets), what, name, namespace, selector, output)


@command(rich_help_panel="Inspect")
def describe(
    what: Name,
    name: SecondName = None,
    namespace: o.Namespace = None,
    state: o.State = o.STATE,
    owner: o.Owner = None,
    secrets: o.Secrets = o.SECRETS,
    plugin_dir: o.PluginDir = None,
) -> None:
    """Show one resource, claim or composite, with its events."""
    from trueup.cli.describe import describe_resource

    describe_resource(o.Common(state, owner, secrets), what, name, namespace)


@command(rich_help_panel="Inspect")
def trace(
    what: Name,
    name: SecondName = None,
    namespace: o.Namespace = None,
    output: o.Output = o.Format.TEXT,
    state: o.State = o.STATE,
    owner: o.Owner = None,
    secrets: o.Secrets = o.SECRETS,
    plugin_dir: o.PluginDir = None,
) -> None:
    """Show a claim or a composite with all that it composes."""
    from trueup.cli.trace import show_trace

    show_trace(o.Common(state, owner, secrets), what, name, namespace, output)


@command(rich_help_panel="Inspect")
def history(
    limit: Annotated[int, o.flag("limit", "How many entries to show.", min=1, max=10_000)] = 50,
    output: o.Output = o.Format.TEXT,
    state: o.State = o.STATE,
    owner: o.Owner = None,
    secrets: o.Secrets = o.SECRETS,
) -> None:
    """Show each commit and drift repair with what it did, newest first."""
    from trueup.cli.history import show_history

    show_history(o.Common(state, owner, secrets), limit, output)


@command(rich_help_panel="Decide")
def approve(
    hold: Annotated[str, typer.Argument(metavar="ID", help="From a plan, the log, or `trueup get holds`.")],
    state: o.State = o.STATE,
    owner: o.Owner = None,
    secrets: o.Secrets = o.SECRETS,
) -> None:
    """Release the steps that are held."""
    from trueup.cli.approve import approve_hold

    approve_hold(o.Common(state, owner, secrets), hold)


@command(rich_help_panel="Decide")
def purge(
    what: Name,
    name: SecondName = None,
    namespace: o.Namespace = None,
    cloud_id: Annotated[
        str | None, o.flag("cloud-id", "Which one, if several orphans had that name.")
    ] = None,
    yes: Annotated[bool, o.flag("yes", "Do not ask first.", "-y")] = False,
    timeout: Annotated[str, o.flag("timeout", "How long to wait for the cloud to confirm.")] = "30m",
    allow_code: o.AllowCode = False,
    state: o.State = o.STATE,
    owner: o.Owner = None,
    secrets: o.Secrets = o.SECRETS,
    plugin_dir: o.PluginDir = None,
) -> None:
    """Delete an orphan from the cloud, on purpose."""
    from trueup.cli.purge import purge_orphan
    from trueup.cli.queries import Query

    query, limit = Query.parse(what, name, namespace), o.seconds(timeout, "--timeout")
    purge_orphan(
        o.Common(state, owner, secrets), query, cloud_id, ask=not yes, timeout=limit, allow_code=allow_code
    )


@command(rich_help_panel="Decide")
def move_state(
    to: Annotated[str, o.flag("to", "The postgresql:// URL of an empty database.", metavar="URL")],
    state: o.State = o.STATE,
) -> None:
    """Move a state from its folder to PostgreSQL. Stop the agent first."""
    from trueup.cli.move_state import move_to_postgres

    move_to_postgres(state, to)


@command(rich_help_panel="Import")
def export(
    what: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KIND... | KIND/NAME]",
            help="The kinds to look for, or else all. KIND/NAME is one that is already managed.",
        ),
    ] = None,
    region: Annotated[list[str] | None, o.flag("region", "Where to look. Repeat it for each.")] = None,
    tag: Annotated[
        list[str] | None, o.flag("tag", "Only what has this tag or label.", metavar="KEY[=VALUE]")
    ] = None,
    project: Annotated[str | None, o.flag("project", "The Google Cloud project to look in.")] = None,
    provider: Annotated[str | None, o.flag("provider", "Whose kinds to look for: aws or gcp.")] = None,
    directory: Annotated[
        Path | None, o.flag("dir", "Your manifests: for a ProviderConfig, and to leave out what they have.")
    ] = None,
    config: o.ConfigName = None,
    marked: Annotated[bool, o.flag("marked", "Include what an owner already marks.")] = False,
    namespace: Annotated[
        str | None, o.flag("namespace", "Write the v2 form, in this namespace.", "-n")
    ] = None,
    to: Annotated[
        Path | None, o.flag("to", "Write new files in this folder, instead of printing.", metavar="DIR")
    ] = None,
    split: Annotated[o.Split | None, o.flag("split", "What each file of --to holds.")] = None,
    state: o.State = o.STATE,
    owner: o.Owner = None,
    secrets: o.Secrets = o.SECRETS,
    plugin_dir: o.PluginDir = None,
) -> None:
    """Write manifests for what the cloud already has. Changes nothing there."""
    from trueup.cli.export import Flags, run_export

    flags = Flags(
        words=what or (),
        regions=region or (),
        tags=tag or (),
        project=project,
        provider=provider,
        directory=directory,
        config=config,
        marked=marked,
        namespace=namespace,
        to=to,
        split=split,
    )
    raise typer.Exit(0 if run_export(flags, o.Common(state, owner, secrets)) else 1)


@command(rich_help_panel="Import")
def permissions(
    repo: o.Repo = None,
    branch: o.Branch = None,
    path: o.SubPath = "",
    directory: o.Dir = None,
    ssh_key: o.SshKey = None,
    known_hosts: o.KnownHosts = None,
    read_only: Annotated[bool, o.flag("read-only", "Only what plan and --observe-only need.")] = False,
    purge: Annotated[bool, o.flag("purge", "Add what deleting any resource or orphan needs.")] = False,
    for_export: Annotated[
        bool, o.flag("for-export", "What `trueup export` needs, in place of a repository.")
    ] = False,
    config: o.ConfigName = None,
    output: o.Output = o.Format.TEXT,
    function: o.FunctionAddresses = None,
    certificates: o.FunctionCertificates = None,
    state: o.State = o.STATE,
    owner: o.Owner = None,
    secrets: o.Secrets = o.SECRETS,
    plugin_dir: o.PluginDir = None,
) -> None:
    """Print the cloud permissions that a repository needs. Needs no cloud. Reads `.` by default."""
    from trueup.cli.permissions import show_export_permissions, show_permissions
    from trueup.permissions import Access

    if purge and (read_only or for_export):
        raise typer.BadParameter("--purge goes with neither --read-only nor --for-export")
    if for_export:
        show_export_permissions(output)
        return
    source = o.SourceFlags(repo, branch, path, directory, ssh_key, known_hosts)
    access = Access.READ if read_only else Access.PURGE if purge else Access.WRITE
    common, remotes = o.Common(state, owner, secrets), o.remotes(function, certificates)
    raise typer.Exit(0 if show_permissions(source, common, remotes, access, config, output) else 1)


@command(rich_help_panel="Learn")
def kinds(output: o.Output = o.Format.TEXT, plugin_dir: o.PluginDir = None) -> None:
    """List the kinds that are supported."""
    from trueup.cli.kinds import list_kinds

    list_kinds(output, mirrored=bool(plugin_dir))


@command(rich_help_panel="Learn")
def explain(
    kind: Annotated[
        str, typer.Argument(metavar="KIND[.FIELD]", help="For example, queue or bucket.s3.tags.")
    ],
    plugin_dir: o.PluginDir = None,
) -> None:
    """Show a kind's fields."""
    from trueup.cli.kinds import explain_kind

    explain_kind(kind, mirrored=bool(plugin_dir))


@command(rich_help_panel="Learn")
def demo(
    keep: Annotated[bool, o.flag("keep", "Stay up afterwards, to try things yourself.")] = False,
) -> None:
    """See the whole product on local emulators, with no account."""
    from trueup.demo.tour import run_demo

    run_demo(keep=keep)


def main() -> None:
    try:
        app(prog_name="trueup")
    except TrueupError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
