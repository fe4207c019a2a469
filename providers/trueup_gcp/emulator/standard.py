"""What the APIs with standard methods share: names, update masks, pages, and their form of error."""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from trueup_gcp.emulator.wire import ApiError, Call, Json, check_label_count, invalid, page, read

_MAPS = {"attributes", "labels", "parameters", "redisConfigs"}


class Collection(ABC):
    """Resources by their whole name, such as projects/p/topics/t."""

    plural: ClassVar[str]
    shape: ClassVar[Json]
    names: ClassVar[str]
    """A pattern for the last part of a name."""
    mutable: ClassVar[str]
    """The paths that an update mask may have."""

    def __init__(self) -> None:
        self.by_name: dict[str, Json] = {}
        self.page_size = 100

    @abstractmethod
    def settled(self, record: Json) -> Json:
        """The resource with the server's defaults filled in, or a 400."""

    def parent(self, call: Call) -> str:
        return f"projects/{call['project']}/locations/{call['location']}"

    def name(self, call: Call, parameter: str = "name") -> str:
        return f"{self.parent(call)}/{self.plural}/{call[parameter]}"

    def get(self, call: Call) -> Json:
        if self.name(call) not in self.by_name:
            raise ApiError(404, "NOT_FOUND", f"There is no {self.name(call)}.")
        return self.by_name[self.name(call)]

    def list(self, call: Call) -> Json:
        parent = re.sub("/-$", "", self.parent(call))
        records = {name: record for name, record in self.by_name.items() if name.startswith(f"{parent}/")}
        paging = Call({"maxResults": call.get("pageSize"), "pageToken": call.get("pageToken")})
        reply = page("", records, paging, self.page_size)
        return {self.plural if key == "items" else key: value for key, value in reply.items() if value}

    def new(self, name: str, body: Json) -> Json:
        if not re.fullmatch(self.names, name.rpartition("/")[2]):
            raise invalid(f"{name} is not a valid name.")
        if name in self.by_name:
            raise ApiError(409, "ALREADY_EXISTS", f"{name} already exists.")
        return self._checked(_compact(read(self.shape, body)) | {"name": name})

    def masked(self, old: Json, body: Json, mask: str) -> Json:
        """What the mask names is replaced whole, or cleared if the body lacks it. The rest is ignored."""
        if not mask:
            raise invalid("An update needs an updateMask.")
        new, sent = old, _compact(read(self.shape, body))
        for path in mask.split(","):
            if path not in self.mutable.split():
                raise invalid(f"The updateMask cannot have {path}.")
            new = _replaced(new, sent, path)
        return self._checked(new)

    def _checked(self, record: Json) -> Json:
        check_label_count(record.get("labels", {}))
        return dict(_compact(self.settled(record)))


def need(block: Json, *names: str) -> None:
    for name in names:
        if name not in block:
            raise invalid(f"The field {name} is required.")


def at_most_one(block: Json, *names: str) -> None:
    if len(given := [name for name in names if name in block]) > 1:
        raise invalid(f"Only one of {' and '.join(given)} can be set.")


def _replaced(old: Json, sent: Json, path: str) -> Json:
    name, _, rest = path.partition(".")
    value = _replaced(old.get(name, {}), sent.get(name, {}), rest) if rest else sent.get(name)
    return {key: item for key, item in (old | {name: value}).items() if item is not None}


def _compact(value: Any) -> Any:
    """As protocol buffers are written: without a zero or an empty list, but with an empty object."""
    if isinstance(value, list):
        return [_compact(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: item if name in _MAPS else _compact(item)
        for name, item in value.items()
        if item or (item == {} and name not in {*_MAPS, "cleanupPolicies"})
    }
