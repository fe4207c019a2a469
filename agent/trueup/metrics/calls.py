"""Counting what the engine asks of the clouds, at the one door that it has to them: a kind's methods."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

from prometheus_client import CollectorRegistry, Counter, disable_created_metrics

from trueup.catalog import Catalog, Entry
from trueup.sdk import Busy, Denied, Rejected, Throttled

OPERATIONS = ("read", "observe", "search", "create", "update", "delete", "poll")

_OUTCOMES = {Throttled: "throttled", Busy: "busy", Denied: "denied", Rejected: "rejected"}


class CountingCatalog(Catalog):
    """The same kinds, each of which counts its calls."""

    def __init__(self, catalog: Catalog, registry: CollectorRegistry) -> None:
        super().__init__(catalog.providers.values())
        # They would double the number of series.
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._calls = Counter(
            "trueup_cloud_calls",
            "Operations on a cloud by this process. One may take several requests.",
            ["provider", "service", "operation", "outcome"],
            registry=registry,
        )
        self._throttles = Counter(
            "trueup_cloud_throttles",
            "Operations that a cloud refused as too many.",
            ["provider", "service"],
            registry=registry,
        )

    def _offered(self, entry: Entry) -> Entry:
        # The copy calls the original, so what a kind asks of itself is not counted again.
        kind = copy(entry.kind)
        for operation in OPERATIONS:
            setattr(kind, operation, self._counter(entry, operation))
        return replace(entry, kind=kind)

    def _counter(self, entry: Entry, operation: str) -> Callable[..., Any]:
        where = entry.provider.name, entry.service

        def call(*arguments: Any, **named: Any) -> Any:
            # From zero, or Prometheus would not see the first throttle as an increase.
            throttles, outcome = self._throttles.labels(*where), "ok"
            try:
                return getattr(entry.kind, operation)(*arguments, **named)
            except Exception as error:
                outcome = next((word for sort, word in _OUTCOMES.items() if isinstance(error, sort)), "error")
                throttles.inc(isinstance(error, Throttled))
                raise
            finally:
                self._calls.labels(*where, operation, outcome).inc()

        return call
