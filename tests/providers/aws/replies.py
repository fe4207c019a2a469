"""Replies as AWS gives them and moto does not."""

import json
from contextlib import contextmanager


@contextmanager
def edited(cloud, operation, edit, region="eu-west-1"):
    """Pass the body of each reply to an operation, as in "dynamodb:DescribeTable", through `edit`.

    That is before botocore parses it. A JSON body is changed in place; any other is text, and is returned.
    """

    def change(response_dict, **_):
        text = response_dict["body"].decode()
        if text.startswith("{"):
            edit(body := json.loads(text))
            response_dict["body"] = json.dumps(body).encode()
        else:
            response_dict["body"] = edit(text).encode()

    service, _, name = operation.partition(":")
    meta = cloud.client(service, region)._client.meta
    event = f"before-parse.{meta.service_model.service_id.hyphenize()}.{name}"
    meta.events.register(event, change)
    try:
        yield
    finally:
        meta.events.unregister(event, change)
