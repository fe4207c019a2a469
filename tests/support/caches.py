"""Libraries work these out anew for each command, client or call, which would slow the tests by a fifth.

Each answer depends on its argument alone, so remembering it changes no behaviour.
"""

from functools import cache


@cache
def remember_commands():
    import typer.main

    typer.main.get_command = cache(typer.main.get_command)


@cache
def remember_aws_names():
    from botocore.hooks import EventAliaser
    from moto.core import responses

    responses.method_names_from_class = cache(responses.method_names_from_class)
    EventAliaser._alias_event_name = staticmethod(EventAliaser(None)._alias_event_name)
