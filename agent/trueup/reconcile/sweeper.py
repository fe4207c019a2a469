"""Drift checks by list call: what a listing clears costs nothing more, and the rest is read in its turn."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from trueup.log import log
from trueup.manifests.objects import Key
from trueup.plan.facts import Facts
from trueup.reconcile import conditions
from trueup.reconcile.books import Books, outputs_of
from trueup.reconcile.jobs import Check, Job, Sweep
from trueup.reconcile.listing import cleared, completed, is_enough, list_together
from trueup.reconcile.observer import Observer
from trueup.reconcile.precedence import Precedence
from trueup.reconcile.writer import connection_details
from trueup.sdk import Found, Throttled
from trueup.state.errors import StateError

READ_AT_ONCE = 20
"""More than these are spread over the interval."""
MOST_THROTTLES = 3
"""A listing that is throttled begins again at its first page, and so might never end."""
SWEEPS_BETWEEN_READS = 120
"""Each resource is read directly once in so many sweeps, for what lists leave out or never catch up with."""


class Sweeper:
    def __init__(self, books: Books, observer: Observer, interval: float, precedence: Precedence) -> None:
        self._books = books
        self._observer = observer
        self._interval = interval
        self._precedence = precedence
        self._rounds: Counter[Sweep] = Counter()
        self._throttles: Counter[Sweep] = Counter()
        self._unlisted: set[Sweep] = set()
        # What the last listing showed of each resource that waits for a `Check`.
        self._unchecked: dict[Key, Found] = {}

    def sweep(self, sweep: Sweep, keys: Sequence[Key]) -> list[tuple[Job, float]]:
        """The jobs that one listing leaves, each with its delay."""
        listed = self._list(sweep, keys)
        self._rounds[sweep] += 1
        turn = self._rounds[sweep] - SWEEPS_BETWEEN_READS
        due = set(keys[turn % SWEEPS_BETWEEN_READS :: SWEEPS_BETWEEN_READS]) if turn >= 0 else set()

        suspects: list[Job] = []
        routine: list[Job] = []
        for key in self._precedence.giving_way(keys):
            found = listed.get(key)
            facts = self._facts(key) if found and key not in due else None
            if found is None or facts is None:
                routine.append(key)
                continue
            suffices = is_enough(facts, found)
            if self._shows_a_change(facts, found, suffices=suffices):
                suspects.append(key)
            elif not suffices:
                self._unchecked[key] = found
                routine.append(Check(key))
        return [*((job, 0.0) for job in suspects), *self._spread(routine)]

    def is_suspect(self, check: Check) -> bool:
        listed, facts = self._unchecked.get(check.key), self._facts(check.key)
        try:
            found = completed(self._observer, facts, listed) if facts and listed else None
            is_clear = facts is not None and self._is_as_recorded(facts, found)
        except (Throttled, StateError):
            raise
        except Exception:
            # The direct read will meet the same failure, and report it.
            is_clear = False
        self._unchecked.pop(check.key, None)
        return not is_clear

    def forget(self, key: Key) -> None:
        self._unchecked.pop(key, None)

    def _list(self, sweep: Sweep, keys: Sequence[Key]) -> dict[Key, Found]:
        books = self._books
        with books.lock:
            desired = books.desired
            present = [manifest for key in keys if (manifest := desired.resources.get(key))]
            outputs = outputs_of(books.statuses, {target for it in present for target in it.after})
        resolvable = [it.key for it in present if not it.awaits and all(map(outputs.__contains__, it.after))]
        try:
            listed = list_together(
                self._observer, self._precedence.giving_way(resolvable), desired, books.ledger, outputs
            )
        except StateError:
            raise
        except Exception as error:
            self._throttles[sweep] += 1
            if isinstance(error, Throttled) and self._throttles[sweep] < MOST_THROTTLES:
                raise
            if sweep not in self._unlisted:
                log.info("cannot list, so reading one by one", kind=sweep.kind_id, cause=str(error))
            self._unlisted.add(sweep)
            listed = {}
        else:
            self._unlisted.discard(sweep)
        self._throttles.pop(sweep, None)
        return listed

    def _facts(self, key: Key) -> Facts | None:
        """With no lock, since a moment's confusion can only make a suspect."""
        books, desired = self._books, self._books.desired
        manifest = desired.resources.get(key)
        outputs = outputs_of(books.statuses, manifest.after) if manifest else {}
        if manifest is None or manifest.awaits or len(outputs) < len(manifest.after):
            return None
        try:
            return self._observer.prepare(key, desired, books.ledger, outputs)
        except StateError:
            raise
        except Exception:
            return None

    def _shows_a_change(self, facts: Facts, listed: Found, *, suffices: bool) -> bool:
        """A listing that does not suffice is judged too, since its `Check` may be an interval away."""
        try:
            if suffices:
                return not self._is_as_recorded(facts, listed)
            known = self._books.statuses[facts.manifest.key].at_provider
            return any(known.get(name) != it for name, it in listed.values.items())
        except StateError:
            raise
        except Exception:
            # One resource must not keep the others from being checked. The direct read will report it.
            return True

    def _is_as_recorded(self, facts: Facts, found: Found | None) -> bool:
        books, key, secret = self._books, facts.manifest.key, facts.manifest.connection_secret
        clearance, status = cleared(self._observer, facts, found, books.ledger), books.statuses.get(key)
        if found is None or clearance is None or status is None:
            return False
        facts, decision = clearance
        if decision.record not in (None, facts.record) or (facts.record and facts.record.operation):
            return False
        now = books.status_after(key, conditions.synced(decision.note), conditions.AVAILABLE, facts.found)
        if found.unlisted:
            now = replace(now, at_provider=status.at_provider | now.at_provider)
        details = connection_details(facts, found, decision) if secret else {}
        return now == status and (not secret or self._observer.vault.is_published(secret, details))

    def _spread(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, float]]:
        step = self._interval / len(jobs) if len(jobs) > READ_AT_ONCE else 0
        return ((job, place * step) for place, job in enumerate(jobs))
