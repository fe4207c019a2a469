"""Answers as HTML. Jinja escapes every value, and no template marks one as safe."""

import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from trueup.feedback.wording import differing, spelled
from trueup.manifests.dumper import as_yaml
from trueup.manifests.objects import Key
from trueup.plan.changes import FieldDiff
from trueup.spelling import age, timestamp
from trueup.views.facts import event_message


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    def with_query(**changes: object) -> str:
        return "?" + urlencode({name: it for name, it in {**request.query_params, **changes}.items() if it})

    text = _TEMPLATES.get_template(f"{template}.html").render(
        root=root_of(request), query=request.query_params, with_query=with_query, **values
    )
    return HTMLResponse(text.encode(errors="replace"), status)


def root_of(request: Request) -> str:
    """Links are relative, so that a proxy may serve the pages under a path of its own."""
    return "../" * (request.scope["raw_path"].count(b"/") - 1) or "./"


def _address(key: Key) -> str:
    return "/".join(["resources", *(quote(part or "-", safe="") for part in key)])


def _diff(field: FieldDiff) -> Iterator[tuple[str, str]]:
    """Each line with its sign."""
    old, new = spelled(field.old), spelled(field.new)
    if field.old is None:
        yield from (("+", text) for text in new)
    elif len(old) == len(new) == 1:
        yield from (("-", old[0]), ("+", new[0]))
    else:
        yield from differing(old, new)


_TEMPLATES = Environment(
    loader=PackageLoader("trueup.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    address=_address,
    age=lambda then: age(time.time() - then),
    diff=_diff,
    event_message=event_message,
    number="{:,}".format,
    timestamp=timestamp,
    yaml=as_yaml,
)
