"""`push:`, the source whose samples an application hands over in batches, on its own clock."""

import math
import threading
from collections import deque
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from time import perf_counter, sleep
from typing import Any, NamedTuple

import numpy as np

from gazestate_drivers.column_map.batches import Batch, Batches
from gazestate_drivers.column_map.roles import ColumnError
from gazestate_drivers.column_map.signals import Signals
from gazestate_drivers.driver import Address, Driver, Reading, Sample, to_samples
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Input, Item, Marker, NewPerson
from gazestate_drivers.live.clock import JUMP_S
from gazestate_drivers.live.link import AHEAD_S, MAX_BACKLOG, Link

HOLD_S = 2.0  # how long a silent sender keeps its place
LONGEST_BATCH_S = 1.0  # the link waits this much longer for a sender of long batches
SLICE_S = 0.25  # of samples for one read, so that a fast sender's first states are not late
FULL_S = 1.0  # a sender that is this far ahead of the reader should wait
MAX_MARKER_CHARS = 1000


class Sender(NamedTuple):
    name: str | None  # as it calls itself
    host: str
    port: int
    streaming: bool  # whether all its batches come over this one connection

    @property
    def identity(self) -> tuple[str | None, str]:
        return self.name, "" if self.name else self.host


class Push(Link):
    """One thread at a time may `offer` and `leave`."""

    def __init__(self, screen: ScreenHints) -> None:
        self._inbox = _Inbox(Address("push:", "push", "", {}), screen)
        self._screen, self._batches, self._seat = screen, Batches(screen), _Seat()
        super().__init__(self._inbox)

    @property
    def full(self) -> bool:
        return self._inbox.waiting_s() > FULL_S

    def offer(self, columns: Mapping[str, Any], sender: Sender) -> int:
        """Take a whole batch and return its length, or raise and take nothing.

        The error is a `ColumnError` if the batch is at fault.
        """
        batches = copy(self._batches) if self._seat.was(sender) else Batches(self._screen)
        if self._seat.is_free:  # the daemon may have let the sender's light lapse
            batches.forget_light()
        if not (rows := _rows(batches.read(columns))):
            return 0
        first_t, last_t = rows[0].t, rows[-1].t
        if self._seat.take(sender, first_t, last_t):
            batches = Batches(self._screen)  # in which no marker of the last sender is in force
            rows = _rows(batches.read(columns))
            # Only the reader knows the engine's origin.
            inputs = (NewPerson(first_t, math.nan, 0), *rows[0].inputs)
            rows[0] = rows[0]._replace(inputs=inputs)
        self._inbox.put(rows)
        self._inbox.batch_s = min(abs(last_t - first_t), LONGEST_BATCH_S)
        self._batches, self.status.screen = batches, batches.screen
        if self._inbox.waiting_s() > AHEAD_S:
            self._ahead.set()
        return len(rows)

    def leave(self, host: str, port: int) -> None:
        """This connection has said goodbye, so another sender need not wait."""
        self._seat.leave(host, port)

    def read(self, timeout_s: float, until_t: float = -math.inf) -> list[Item]:
        has_more = self._inbox.release(timeout_s)
        items = super().read(0.0)
        if has_more:
            self._ahead.set()
        return items

    def close(self) -> None:
        self._inbox.close()
        super().close()


class _Row(NamedTuple):
    """A sample as it was sent. Converting many batches' rows at once takes half the CPU."""

    t: float
    cells: tuple[float, ...]  # for `signals.numbers`, then `signals.flags`
    signals: Signals
    inputs: tuple[Input, ...] = ()


def _rows(batch: Batch) -> list[_Row]:
    times, signals = batch.t.tolist(), batch.signals
    columns = (batch.values[role].tolist() for role in signals.numbers + signals.flags)
    rows = [
        _Row(t, cells, signals) for t, cells in zip(times, zip(*columns, strict=True), strict=True)
    ]
    for item in batch.inputs:
        at = int(np.abs(batch.t - item.t).argmin())
        rows[at] = rows[at]._replace(inputs=(*rows[at].inputs, _checked(item)))
    return rows


def _samples(signals: Signals, rows: list[_Row]) -> list[Sample]:
    times, cells, _, inputs = zip(*rows, strict=True)
    values = dict(zip(signals.numbers + signals.flags, np.array(cells).T, strict=True))
    samples = to_samples(signals.block(np.array(times), values))
    return [
        sample._replace(inputs=own) if own else sample
        for sample, own in zip(samples, inputs, strict=True)
    ]


def _checked(item: Input) -> Input:
    if not isinstance(item, Marker):
        return item
    if len(item.text) > MAX_MARKER_CHARS:
        raise ColumnError(f"The batch is refused: a marker has over {MAX_MARKER_CHARS} characters.")
    return replace(item, text=item.text.encode(errors="replace").decode())  # JSON allows more


class _Seat:
    """Whose samples count. A sender that gives no name is known by its connection and its clock."""

    def __init__(self) -> None:
        self._holder: Sender | None = None
        self._seen_s = -math.inf
        self._has_left = False
        self._spans_t: deque[tuple[float, float]] = deque(maxlen=16)  # of its last batches
        self._refused: deque[Sender] = deque(maxlen=16)

    @property
    def is_free(self) -> bool:
        return self._has_left or perf_counter() - self._seen_s >= HOLD_S

    def was(self, sender: Sender) -> bool:
        """Whether this can be the last sender, before its times are known."""
        last = self._holder
        return last is not None and last.identity == sender.identity and sender not in self._refused

    def take(self, sender: Sender, first_t: float, last_t: float) -> bool:
        """Whether it follows another sender. Raises while the seat is held."""
        is_new = self._holder is not None and not self._holds(sender, first_t, last_t)
        if is_new and not self.is_free:
            if not sender.name and sender not in self._refused:
                self._refused.append(sender)
            raise GazestateError(
                "Another sender is pushing samples, and a daemon serves one person. Stop that one, "
                "or start a second daemon. If both are you, put the same `sender` in every batch."
            )
        if is_new:
            self._refused.clear()
            self._spans_t.clear()
        self._holder, self._seen_s, self._has_left = sender, perf_counter(), False
        self._spans_t.append((first_t, last_t))
        return is_new

    def leave(self, host: str, port: int) -> None:
        if self._holder and (self._holder.host, self._holder.port) == (host, port):
            self._has_left = True

    def _holds(self, sender: Sender, first_t: float, last_t: float) -> bool:
        if not (self._holder and self.was(sender)):
            return False
        if sender.name:
            return True
        same_connection = sender == self._holder
        if sender.streaming or self._holder.streaming:
            return same_connection
        # HTTP clients open connections as they please, and proxies share them, so times decide.
        step_s = first_t - self._spans_t[-1][1]
        if self.is_free:  # a new connection that skips the pause is as the next person's would be
            pause_s = perf_counter() - self._seen_s if same_connection else 0.0
            return 0 <= step_s < pause_s + JUMP_S
        return same_connection or (
            -JUMP_S < step_s < HOLD_S + JUMP_S and not self._overlaps(first_t, last_t)
        )

    def _overlaps(self, first_t: float, last_t: float) -> bool:
        """As one person's samples never do, but for the newest, which a frame loop repeats."""
        if first_t == self._spans_t[-1][1]:
            return False
        return any(first_t <= end_t and last_t >= start_t for start_t, end_t in self._spans_t)


class _Inbox(Driver):
    """The link's driver. Samples wait here until the reader asks, however fast they come."""

    reorder_delay_s = 0.05  # requests on two connections can overtake each other
    calibration_remedy = None  # a sender may have only pupils

    def __init__(self, address: Address, screen: ScreenHints) -> None:
        super().__init__(address, screen)
        self.status.device, self.status.problem = "Pushed samples", "no_samples"
        self.status.remedy = self.silence_remedy = "Send samples to POST /v1/samples or the stream."
        self._waiting: deque[_Row] = deque()
        self._released: list[Reading] = []
        self._closed = False
        self._changed = threading.Condition()

    def put(self, rows: list[_Row]) -> None:
        with self._changed:
            if len(self._waiting) > MAX_BACKLOG:
                raise GazestateError("Too many samples are waiting. Send one batch at a time.")
            self._waiting += rows
            self._changed.notify_all()

    def waiting_s(self) -> float:
        with self._changed:
            return abs(self._waiting[-1].t - self._waiting[0].t) if self._waiting else 0.0

    def release(self, timeout_s: float) -> bool:
        """Wait for samples, and let the link poll the next slice. Whether more are waiting."""
        if self._released:  # it is still reconnecting
            sleep(timeout_s)
            return True
        with self._changed:
            if self._changed.wait_for(lambda: self._waiting, timeout_s):
                first_t = self._waiting[0].t
                while self._waiting and abs(self._waiting[0].t - first_t) < SLICE_S:
                    self._released.append(self._waiting.popleft())
            return bool(self._waiting)

    def connect(self) -> None:
        """Waits for a batch, which a pause between the link's attempts would delay."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._released or self._closed)

    def poll(self, timeout_s: float) -> list[Reading]:
        with self._changed:
            released, self._released = self._released, []
        return released

    def assemble(self, readings: list[_Row]) -> list[Sample]:
        runs = groupby(readings, attrgetter("signals"))
        return [sample for signals, rows in runs for sample in _samples(signals, list(rows))]

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
