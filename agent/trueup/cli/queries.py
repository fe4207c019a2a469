"""Names and selectors, as kubectl takes them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import typer

from trueup.manifests.objects import Desired, Key
from trueup.spelling import plural
from trueup.views.composites import DEFINITION, declared


def names_kind(word: str, group: str, kind: str) -> bool:
    """As kubectl takes it: `bucket`, `buckets`, `bucket.s3`, `bucket.s3.aws.upbound.io`."""
    name, _, prefix = word.lower().partition(".")
    return name in (kind.lower(), plural(kind)) and (not prefix or f"{group}.".startswith(f"{prefix}."))


@dataclass(frozen=True)
class Query:
    kind: str
    name: str | None
    namespace: str | None

    @classmethod
    def parse(cls, what: str, name: str | None, namespace: str | None) -> "Query":
        kind, slash, inline = what.partition("/")
        if slash and (name or not inline):
            raise typer.BadParameter("give KIND/NAME, or KIND and NAME")
        if not f"{what}{name}".isprintable():
            raise typer.BadParameter("a kind or a name has only printable characters")
        return cls(kind, inline or name, namespace)

    def has_name(self, key: Key) -> bool:
        # As with kubectl, a namespace does not hide what is cluster-scoped.
        return self.name in (None, key.name) and (
            not key.namespace or self.namespace in (None, key.namespace)
        )

    def matches(self, key: Key) -> bool:
        return self.has_name(key) and (self.kind == "managed" or names_kind(self.kind, key.group, key.kind))

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}" + (f" in {self.namespace}" if self.namespace else "")


def label_filter(selector: str) -> Callable[[dict[str, str]], bool]:
    terms = []
    for term in filter(None, (part.strip() for part in selector.split(","))):
        parts = re.fullmatch(r"(!?)([\w./-]+)|([\w./-]+) *(!=|==?) *([\w.-]*)", term)
        if parts is None:
            raise typer.BadParameter(
                f"{term!r} is not like key=value, key!=value, key or !key", param_hint="-l"
            )
        terms.append(parts)

    def holds(term: re.Match[str], labels: dict[str, str]) -> bool:
        if term[2]:
            return (term[2] in labels) != bool(term[1])
        return (labels.get(term[3]) == term[5]) != (term[4] == "!=")

    return lambda labels: all(holds(term, labels) for term in terms)


def by_proper_name(desired: Desired, query: Query) -> Query:
    """An XRD gives its kinds a plural and short names of its own choosing."""
    word, dot, group = query.kind.lower().partition(".")
    for _, body in declared(desired, DEFINITION):
        for names in filter(None, (body["spec"].get("names"), body["spec"].get("claimNames"))):
            if word in (names["plural"], names.get("singular"), *(names.get("shortNames") or ())):
                return Query(f"{names['kind']}{dot}{group}", query.name, query.namespace)
    return query
