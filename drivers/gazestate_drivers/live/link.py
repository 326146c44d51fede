"""Turns any driver into a source that outlasts its device.

The reader polls the driver itself, so a sample crosses no thread on its way. A second thread
does what must not hold the reader up: it connects, and it empties the driver whenever the reader
is busy, so that no socket buffer overflows.
"""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter

from gazestate_drivers.driver import Driver, Reading, Sample, to_items
from gazestate_drivers.errors import SourceError, explain
from gazestate_drivers.inputs import Item, NewPerson, Silence
from gazestate_drivers.live.clock import MAX_LOOK_S, Reorderer, Timeline
from gazestate_drivers.live.health import Health
from gazestate_drivers.live.overflow import Overflow
from gazestate_drivers.samples import MAX_RATE_HZ, Block
from gazestate_drivers.stale import StaleEyes

GRACE_S = 0.5  # how late a sample may be and still keep its own time
SILENT_S = 1.5  # without a sample for this long, the device counts as gone
RECONNECT_S = 2.5  # until then the connection is kept, for a device that only pauses
FIRST_SAMPLE_S = 4.0  # how long a fresh connection may stay empty
RETRY_S = (0.25, 2.0)  # the first and the longest wait between attempts
STALL_S = 0.25  # between two looks; no socket's buffer fills sooner
AHEAD_S = 0.5  # of unread samples, which only a sender faster than life piles up in a doze
MAX_BACKLOG = 60 * MAX_RATE_HZ

_STEP_S = 0.05
_KEEP_S = 0.085  # between the second thread's looks, each of which costs a cold start
_STOPPED = SourceError("silent", "The device has stopped sending.", "Check it and its cable.")

logger = logging.getLogger(__name__)
logger.addHandler(logging.NullHandler())  # `status` says it all to a caller that keeps no log


class Link:
    """A `Source`. It connects in the background, so it opens without the device."""

    def __init__(self, driver: Driver) -> None:
        self.status = driver.status
        self.driver = driver
        self._reorderer = Reorderer()
        self._timeline = Timeline(self.status)
        self._health = Health(driver)
        self._overflow = Overflow()
        self._stale = StaleEyes()
        self._backlog: list[Sample] = []
        self._polling = False  # while false, the driver belongs to the connecting thread
        self._delivered = False  # by this connection
        self._arrivals = 0  # how often the device has come, or come back
        self._looked_s = perf_counter()
        self._waited_s = 0.0  # for a reading; time in which this process stood still is left out
        self._starved_s = 0.0  # the same for a sample that was fit to pass on
        self._lock = threading.Lock()
        self._ahead = threading.Event()
        self._closed = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="link", daemon=True)
        self._keeper.start()

    def doze(self, timeout_s: float) -> None:
        """Sleep while samples gather, unless they pile up."""
        self._ahead.wait(timeout_s)

    def read(self, timeout_s: float, until_t: float = -math.inf) -> list[Item]:
        """Returns as soon as there is a sample from `until_t` on."""
        deadline_s = perf_counter() + timeout_s
        while True:
            wait_s = min(max(deadline_s - perf_counter(), 0.0), _STEP_S)
            with self._lock:
                polling = self._polling
                self._pump(0.0 if self._has(until_t) else wait_s)
                gathering = wait_s and self._backlog and not self._has(until_t)
                items = [] if gathering else self._take()
            if items or not wait_s or self._closed.is_set():
                return items
            if not polling:
                self._closed.wait(wait_s)

    def time_at(self, monotonic_s: float) -> float | None:
        return self._timeline.time_at(monotonic_s)

    def close(self) -> None:
        self._closed.set()
        self._keeper.join(timeout=3.0)

    def _has(self, t: float) -> bool:
        return bool(self._backlog) and self._backlog[-1].t >= t

    def _take(self) -> list[Item]:
        self._ahead.clear()
        if self._backlog:
            samples, self._backlog = self._backlog, []
            return [self._checked(item) for item in to_items(samples)]
        grace_s = GRACE_S + self.driver.batch_s
        if self._starved_s < grace_s:
            return []
        held_s = self.driver.reorder_delay_s if self._reorderer.held else 0.0
        t = self._timeline.pass_until(self._looked_s - grace_s - held_s, _STEP_S / 2)
        if t is None:
            return []
        orphans = (replace(each, t=t) for each in self._timeline.take_orphans())
        return [*map(self._checked, orphans), Silence(t)]

    def _checked(self, item: Item) -> Item:
        if isinstance(item, NewPerson):  # whose sender may well have mended its units
            self._health = Health(self.driver)
        return self._stale.blank(item) if isinstance(item, Block) else item

    def _pump(self, timeout_s: float) -> None:
        with self._surviving():
            self._pass_on(self.driver.poll(timeout_s) if self._polling else [])
            if self._polling and self._waited_s > SILENT_S + self.driver.batch_s:
                self._notice_silence()

    def _pass_on(self, readings: list[Reading]) -> None:
        now_s = perf_counter()
        if self.driver.can_overflow and now_s - self._looked_s > STALL_S:
            self._overflow.stalled(self.time_at(self._looked_s), self.time_at(now_s))
        listened_s = min(now_s - self._looked_s, MAX_LOOK_S)
        self._looked_s = now_s
        self._waited_s += listened_s
        self._starved_s += listened_s

        ordered = self._reorderer.push(readings, now_s, self.driver.reorder_delay_s)
        samples = self.driver.assemble(ordered) if ordered else []
        if not samples:
            return
        self._health.watch(samples)
        if self._health.refuses or len(self._backlog) > MAX_BACKLOG:
            self.status.dropped += len(samples)
        elif placed := self._timeline.place(samples, self._reorderer.arrival_s(samples[-1].t)):
            self._backlog += placed
            self.status.samples += len(placed)
            self.status.dropped += self._overflow.lost_before(placed)
            self._starved_s = 0.0
            if self._has(self._backlog[0].t + AHEAD_S):
                self._ahead.set()
        else:
            return
        if readings:  # not the last held ones of a stream that has stopped
            self._waited_s = 0.0
            self._notice_samples()

    def _notice_samples(self) -> None:
        if not self.status.connected:
            logger.info("Receiving from %s", self.status.device or self.status.name)
            self.status.reconnects = self._arrivals
            self._arrivals += 1
            self.status.connected = self._delivered = True
        if self._health.fault:
            self._report(self._health.fault)
        else:
            self.status.problem = self.status.remedy = None

    def _notice_silence(self) -> None:
        self._report(_STOPPED if self._delivered else self.driver.explain_silence())
        self.status.connected = False
        patience_s = RECONNECT_S + self.driver.batch_s if self._delivered else FIRST_SAMPLE_S
        self._polling = self._waited_s < patience_s

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """Whatever the driver raises ends this connection, and nothing else."""
        try:
            yield
        except Exception as error:
            self._report(explain(error), error)
            self.status.connected = self._polling = False

    def _report(self, error: SourceError, raised: Exception | None = None) -> None:
        if error.problem == "driver_error" and error.cause != self.status.last_error:
            logger.error("%s", error, exc_info=raised)
        elif error.problem != self.status.problem:
            logger.warning("%s", error)
        self.status.last_error, self.status.remedy = error.cause, error.remedy
        self.status.problem = error.problem

    def _keep(self) -> None:
        retry_s = RETRY_S[0]
        while not self._closed.is_set():
            self._stay_connected()
            if self._delivered:
                retry_s = RETRY_S[0]
            self._closed.wait(retry_s)
            retry_s = min(2 * retry_s, RETRY_S[1])
        with self._lock, self._surviving():
            self.status.connected = self._polling = False
            self.driver.close()

    def _stay_connected(self) -> None:
        self._delivered = False
        with self._surviving():
            self.driver.connect()
            with self._lock:
                self._waited_s, self._polling = 0.0, True
        while self._polling and not self._closed.wait(_KEEP_S):
            if self._lock.acquire(blocking=False):
                try:
                    self._pump(0.0)
                finally:
                    self._lock.release()
