"""Cloud SQL's operations. Nothing runs in the background: each call first ends those that are due."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from trueup_gcp.emulator.wire import ApiError, Call, Json, now

ROOT = "https://sqladmin.googleapis.com/sql/v1beta4"

_REMEMBERED = 10_000


@dataclass(frozen=True)
class _Running:
    record: Json
    due: float
    effect: Callable[[], object]
    undo: Callable[[], object] | None
    failure: str | None


class Operations:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.failures: list[str] = []
        """The next operations fail, one with each of these messages."""
        self._records: dict[tuple[str, str], Json] = {}
        self._running: dict[tuple[str, str], _Running] = {}
        """By project and instance, since an instance has one at a time."""

    def get(self, call: Call) -> Json:
        record = self.recalled(call["project"], call["operation"])
        if record is None:
            raise ApiError(404, "operationDoesNotExist", "There is no such Cloud SQL operation.")
        return record

    def recalled(self, project: str, name: str) -> Json | None:
        return self._records.get((project, name))

    def is_running(self, project: str, instance: str) -> bool:
        return (project, instance) in self._running

    def require_idle(self, project: str, instance: str) -> None:
        if self.is_running(project, instance):
            raise ApiError(409, "operationInProgress", "Another operation is in progress on this instance.")

    def start(
        self,
        sort: str,
        instance: Json,
        effect: Callable[[], object],
        undo: Callable[[], object] | None = None,
        name: str | None = None,
    ) -> Json:
        """`effect` happens when the operation ends well, and `undo` when it fails."""
        project, name = instance["project"], name or str(uuid.uuid4())
        self.require_idle(project, instance["name"])
        record = {
            "kind": "sql#operation",
            "name": name,
            "operationType": sort,
            "status": "PENDING",
            "insertTime": now(),
            "targetId": instance["name"],
            "targetProject": project,
            "targetLink": instance["selfLink"],
            "selfLink": f"{ROOT}/projects/{project}/operations/{name}",
        }
        failure = self.failures.pop(0) if self.failures else None
        due = time.monotonic() + self.seconds
        self._running[project, instance["name"]] = _Running(record, due, effect, undo, failure)
        self._records[project, name] = record
        if len(self._records) > _REMEMBERED:
            del self._records[next(iter(self._records))]
        return record

    def advance(self, *, finish: bool = False) -> None:
        """End the operations that are due, or with `finish` all of them."""
        for key, running in list(self._running.items()):
            record = running.record
            record.update(status="RUNNING", startTime=record["insertTime"])
            if not finish and time.monotonic() < running.due:
                continue
            del self._running[key]
            record.update(status="DONE", endTime=now())
            if running.failure is None:
                running.effect()
                continue
            error = {"kind": "sql#operationError", "code": "INTERNAL_ERROR", "message": running.failure}
            record["error"] = {"kind": "sql#operationErrors", "errors": [error]}
            if running.undo:
                running.undo()
