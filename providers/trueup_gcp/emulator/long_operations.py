"""The operations of Redis and Artifact Registry. They keep the time, and the failures, of Cloud SQL's."""

import uuid
from collections.abc import Callable

from trueup_gcp.emulator.operations import Operations
from trueup_gcp.emulator.wire import ApiError, Call, Json

_INTERNAL = 13


class LongOperations:
    def __init__(self, operations: Operations) -> None:
        self._operations = operations

    def get(self, call: Call) -> Json:
        name = f"projects/{call['project']}/locations/{call['location']}/operations/{call['name']}"
        record = self._operations.recalled(call["project"], name)
        if record is None:
            raise ApiError(404, "NOT_FOUND", "There is no such operation.")
        return _described(record)

    def require_idle(self, target: str) -> None:
        if self._operations.is_running(target.split("/")[1], target):
            raise ApiError(409, "ABORTED", f"Another operation is in progress on {target}.")

    def start(
        self, target: str, effect: Callable[[], object], undo: Callable[[], object] | None = None
    ) -> Json:
        self.require_idle(target)
        name = f"{target.rsplit('/', 2)[0]}/operations/{uuid.uuid4()}"
        holder = {"project": target.split("/")[1], "name": target, "selfLink": target}
        return _described(self._operations.start("", holder, effect, undo, name=name))


def _described(record: Json) -> Json:
    reply = {"name": record["name"], "done": record["status"] == "DONE"}
    if "error" in record:
        reply["error"] = {"code": _INTERNAL, "message": record["error"]["errors"][0]["message"]}
    return reply
