"""Between the API's own JSON and the messages of Google's generated clients."""

import re
from typing import Any

from google.protobuf import json_format  # type: ignore[import-untyped]

from trueup.sdk import Rejected, Values

ParseError = json_format.ParseError

_UNKNOWN_ENUM = -1


def to_message(sort: Any, body: Values, package: str) -> Any:
    message = sort()
    try:
        json_format.ParseDict(dict(body), _plain(message))
    except ParseError as error:
        # Only the field is named, because the value may be a password.
        field = re.findall(r"Failed to parse (\w+) field", str(error))[-1:] or ["a field"]
        raise Rejected(
            f"{package} cannot send the value of {field[0]}: correct it, or upgrade that package"
        ) from None
    return message


def to_json(message: Any, reply: Values) -> dict[str, Any]:
    """`reply` is what `message` was read from. An enum value that the client lacks comes as a number."""
    plain = _plain(message)
    _keep_unknown_enums(plain, reply)
    return dict(json_format.MessageToDict(plain))


def _plain(message: Any) -> Any:
    return type(message).pb(message) if hasattr(type(message), "pb") else message


def _keep_unknown_enums(message: Any, reply: Values) -> None:
    """The client reads an enum name that it lacks as unset, which would pass for the default."""
    for field in message.DESCRIPTOR.fields:
        value = reply.get(field.json_name)
        if field.enum_type and isinstance(value, str) and value not in field.enum_type.values_by_name:
            setattr(message, field.name, _UNKNOWN_ENUM)
        elif field.message_type and value and not field.message_type.GetOptions().map_entry:
            if isinstance(value, dict):
                _keep_unknown_enums(getattr(message, field.name), value)
            elif isinstance(value, list):
                for item, item_reply in zip(getattr(message, field.name), value, strict=True):
                    _keep_unknown_enums(item, item_reply)
