"""Requests for the functions that run a program."""

from textwrap import dedent

import pytest

from trueup.compose.protocol import Fatal, Request, Resource, State

COMPOSITE = {
    "apiVersion": "example.org/v1",
    "kind": "XDatabase",
    "metadata": {"name": "orders"},
    "spec": {"size": 20, "region": "eu-west-1"},
}


def template(text, **fields):
    return {"source": "Inline", "inline": {"template": dedent(text).lstrip("\n")}, **fields}


def program(text, **fields):
    return {"kind": "KCLInput", "spec": {"source": dedent(text).lstrip("\n"), **fields}}


def request(step_input, observed=None, **fields):
    state = State(composite=Resource(body=COMPOSITE), resources=observed or {})
    return Request(observed=state, input=step_input, **fields)


def failure(function, step_input, **fields):
    with pytest.raises(Fatal) as caught:
        function.run(request(step_input, **fields))
    return caught.value
