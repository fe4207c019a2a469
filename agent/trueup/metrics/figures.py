"""The figures that are read at each scrape. Those of the state are alike on every replica."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from trueup.reconcile.engine import Engine
from trueup.state.errors import StateError
from trueup.state.store import KEPT_ENTRIES
from trueup.state.values import Occasion
from trueup.views.picture import Lookout, Overall, Picture

_STATUSES = {True: "True", False: "False", None: "Unknown"}


class Figures(Collector):
    def __init__(self, lookout: Lookout, engine: Callable[[], Engine]) -> None:
        self._lookout = lookout
        self._engine = engine
        self._version = version("trueup")
        self._lock = threading.Lock()
        self._began = time.time()
        self._repairs = self._counted_to = 0

    def collect(self) -> Iterator[Metric]:
        try:
            figures = [*_of_state(self._lookout.picture()), self._drift_repairs()]
            figures += _of_engine(self._engine())
        except StateError:
            # Old figures would pass for true ones.
            figures = []
        yield from figures
        yield _gauge("state_readable", "Whether this process can read the state.", bool(figures))
        yield _labelled("build_info", "The version of Trueup.", "version", {self._version: 1})

    def _drift_repairs(self) -> Metric:
        with self._lock:
            new = self._lookout.store().entries([Occasion.DRIFT], after=self._counted_to, limit=KEPT_ENTRIES)
            self._repairs += sum(entry.time >= self._began for _, entry in new)
            self._counted_to = new[0][0] if new else self._counted_to
            about = "Repairs of drift, by any replica, since this process began."
            return CounterMetricFamily("trueup_drift_repairs", about, self._repairs)


def _of_engine(engine: Engine) -> Iterator[Metric]:
    yield _gauge("queue_depth", "Jobs in this process that are due and have not begun.", engine.queue.depth())
    yield _gauge("drift_interval_seconds", "As --drift-interval asks.", engine.options.drift_interval)
    yield _gauge(
        "drift_sweep_seconds",
        "How long this process takes to check every resource for drift. Throttling stretches it.",
        engine.rota.sweep_seconds(engine.books.clock()),
    )


def _of_state(picture: Picture) -> Iterator[Metric]:
    settings, state, now = picture.settings, picture.verdict.state, picture.progress
    yield _labelled(
        "sync_state", "1 for the state of the whole.", "state", {it.value: it is state for it in Overall}
    )
    yield _gauge(
        "commit_lag_seconds",
        "For how long the newest commit has been refused, or not applied in full. A hold does not count.",
        picture.lag(time.time()),
    )
    yield _gauge("commit_refused", "Whether the newest commit was refused.", bool(settings.refused))
    yield _gauge("source_reachable", "Whether the source can be followed.", not settings.outage)
    standings = {standing.value: number for standing, number in picture.counts.items()}
    yield _labelled("resources", "Managed resources, by how they stand.", "state", standings)
    yield _by_condition(picture)
    yield _gauge(
        "failures", "Resources, claims and composites that waiting will not put right.", len(now.failing)
    )
    held = sum(not step.approved for step in picture.state.holds.values())
    yield _gauge("held_steps", "Steps that wait for approval.", held)
    yield _gauge(
        "vanished_resources", "Resources with data that have gone from the cloud.", len(now.vanished)
    )
    yield _gauge("orphans", "Resources that have left Git and are still in the cloud.", len(picture.orphans))


def _by_condition(picture: Picture) -> Metric:
    family = GaugeMetricFamily(
        "trueup_resource_conditions", "Managed resources, by condition.", labels=["condition", "status"]
    )
    for condition, numbers in picture.by_condition.items():
        for status, word in _STATUSES.items():
            family.add_metric([condition, word], numbers[status])
    return family


def _gauge(name: str, about: str, value: float) -> Metric:
    return GaugeMetricFamily(f"trueup_{name}", about, value)


def _labelled(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"trueup_{name}", about, labels=[label])
    for text, value in values.items():
        family.add_metric([text], value)
    return family
