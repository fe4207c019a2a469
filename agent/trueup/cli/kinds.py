"""`trueup kinds` and `trueup explain`."""

from collections.abc import Iterator

from trueup.catalog import Catalog, Entry
from trueup.cli.options import Format
from trueup.cli.queries import names_kind
from trueup.cli.terminal import Line, line, print_json, show, table
from trueup.errors import TrueupError
from trueup.reference import api_versions, field_rows, summary, unsupported_fields
from trueup.spelling import did_you_mean, listing


def _entries(*, mirrored: bool) -> list[Entry]:
    catalog = Catalog.installed()
    catalog = catalog.with_plugins(catalog.host.packages() if mirrored else ())
    for package, trouble in catalog.troubles.items():
        show([line(("warning: ", "yellow"), f"{package} cannot be used: {trouble}")], stderr=True)
    return list(catalog)


def list_kinds(output: Format, *, mirrored: bool) -> None:
    entries = _entries(mirrored=mirrored)
    if output is Format.JSON:
        items = [
            {"kind": it.kind.name, "apiVersions": api_versions(it), "holdsData": it.kind.holds_data}
            | ({"plugin": it.provider.plugin} if it.provider.plugin else {})
            for it in entries
        ]
        print_json({"items": items})
        return
    rows = [
        [
            it.kind.name,
            it.group(),
            ",".join(it.versions()),
            ",".join(it.versions(True)),
            "yes" if it.kind.holds_data else "",
            *([it.kind.plugin] if mirrored else []),
        ]
        for it in entries
    ]
    header = ["KIND", "GROUP", "VERSIONS", "NAMESPACED (.m.)", "HOLDS DATA", *(["PLUGIN"] * mirrored)]
    show([table(header, rows)])


def explain_kind(text: str, *, mirrored: bool) -> None:
    entries, words = _entries(mirrored=mirrored), text.split(".")
    # A group and a field path both follow the kind after dots. The longest group that fits is meant.
    for length in range(len(words), 0, -1):
        name = ".".join(words[:length])
        found = [
            it for it in entries if any(names_kind(name, it.group(m), it.kind.name) for m in (False, True))
        ]
        if found:
            break
    else:
        hint = did_you_mean(words[0], [entry.kind.name for entry in entries])
        hint = hint or "; see `trueup kinds`" + (
            "" if mirrored else ", or give --plugin-dir for a plugin's kinds"
        )
        raise TrueupError(f"Trueup has no kind {words[0]!r}{hint}")

    path = ".".join(words[length:]).removeprefix("spec").lstrip(".").removeprefix("forProvider").lstrip(".")
    paths = {
        entry.id: [row.path.replace("[]", "") for row in field_rows(entry.kind.schema)] for entry in found
    }
    having = [entry for entry in found if not path or path in paths[entry.id]]
    if not having:
        hint = did_you_mean(path, [it for known in paths.values() for it in known])
        raise TrueupError(f"{found[0].kind.name} has no field {path!r}{hint}")
    show(text for entry in having for text in _lines(entry, path))


def _lines(entry: Entry, path: str) -> Iterator[Line]:
    kind = entry.kind
    yield line((kind.name, "bold"), f"  {summary(entry)}")
    yield line((", ".join(api_versions(entry)), "dim"))
    yield line(("\nspec.forProvider", "bold"))
    for row in field_rows(kind.schema):
        if not path or f"{row.path.replace('[]', '')}.".startswith(f"{path}."):
            yield line((f"  {row.path}", "cyan"), f"  {row.type}", (f"  {'; '.join(row.notes)}", "yellow"))
            if row.description:
                yield line((f"      {row.description}", "dim"))
    extras = {
        "Also in status.atProvider": kind.status_fields,
        "Connection secret keys": kind.connection_keys,
        "Not supported yet": unsupported_fields(kind.schema),
    }
    for heading, names in extras.items() if not path else ():
        if names:
            yield line((f"\n{heading}: ", "bold"), listing(names, 200))
    yield line()
