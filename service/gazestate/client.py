"""A client of the gazestate daemon.

    for state in subscribe():
        print(state.workload.label)

This file stands alone, so that it can be copied into an experiment: it needs only
Python 3.8 and websockets 13.
"""

from __future__ import annotations

import asyncio
import atexit
import http.client
import json
import logging
import math
import os
import socket
import threading
import time
import uuid
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, fields
from itertools import groupby
from ssl import SSLCertVerificationError, SSLContext
from typing import Any, TypeVar

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

DEFAULT_URL = "http://127.0.0.1:8765"
MAX_MARKER_LENGTH = 1000
MAX_REGIONS, MAX_REGION_NAME_LENGTH = 500, 200
PATIENCE_S = 2.0  # for a connection, an answer or the next state
_POLL_S = 0.02
_CLOCK_EVERY_S = 30.0
_CLOCK_ROUNDS = 5
_MAX_MESSAGE_BYTES = 64 * 1024
_VALUES_PER_BATCH = 2000  # a number has up to 26 bytes
_REGIONS_EVERY_S = 0.1  # half of the rate that the daemon allows
_MAX_EVENTS = 1000  # unread ones
_TEXT_COLUMNS = ("marker", "screen_readings")

_Record = TypeVar("_Record", "Estimate", "Gaze", "State")

log = logging.getLogger("gazestate.client")


class RefusedError(ConnectionError):
    """The daemon turned this client or its request away, and trying again will not help."""


@dataclass(frozen=True)
class Estimate:
    """A label with its score, or the reason why there is none."""

    label: str | None = None
    score: float | None = None
    since: float | None = None
    reason: str | None = None
    probabilities: dict[str, float] | None = None
    because: list[dict[str, Any]] = field(default_factory=list)
    forced: bool = False


@dataclass(frozen=True)
class Gaze:
    """The present fixation, in shares of the screen from its top left."""

    x: float
    y: float
    region: str | None = None  # of any application


@dataclass(frozen=True)
class State:
    """One state message. Without a daemon it is empty, and every estimate is `disconnected`."""

    seq: int | None = None
    t: float | None = None
    unix: float | None = None
    states: dict[str, Estimate] = field(default_factory=dict)
    quality: dict[str, float] = field(default_factory=dict)
    light: str = "unknown"  # or "measured" or "reported"
    gaze: Gaze | None = None
    gaze_reason: str | None = "disconnected"  # why there is none

    @classmethod
    def from_message(cls, message: Mapping[str, Any]) -> State:
        estimates = {name: _build(Estimate, each) for name, each in message["states"].items()}
        gaze = _build(Gaze, message["gaze"]) if message.get("gaze") else None
        return _build(cls, {**message, "states": estimates, "gaze": gaze})

    def __getitem__(self, name: str) -> Estimate:
        absent = Estimate(reason="disconnected" if self.seq is None else "no_model")
        return self.states.get(name, absent)

    @property
    def workload(self) -> Estimate:
        return self["workload"]

    @property
    def effort(self) -> Estimate:
        return self["effort"]

    @property
    def attention(self) -> Estimate:
        return self["attention"]

    @property
    def presence(self) -> Estimate:
        return self["presence"]

    @property
    def drowsiness(self) -> Estimate:
        return self["drowsiness"]


def _build(kind: type[_Record], values: Mapping[str, Any]) -> _Record:
    """A newer daemon may send fields that this copy of the client does not know."""
    return kind(**{each.name: values[each.name] for each in fields(kind) if each.name in values})


@dataclass(frozen=True)
class _Clock:
    """The daemon's clock, as it was last read. Times are those of `time.perf_counter()`."""

    offset_s: float
    read_s: float
    read_wall_s: float

    def age_s(self) -> float:
        return time.perf_counter() - self.read_s

    def slept_s(self) -> float:
        """`perf_counter` stands still while the computer sleeps, and the wall clock does not."""
        return time.time() - self.read_wall_s - self.age_s()

    def unix(self) -> float:
        return time.perf_counter() + self.offset_s + max(self.slept_s(), 0)


class Subscription:
    """A connection that a background thread keeps alive. Iterate it with `for` or `async for`."""

    def __init__(
        self, url: str, token: str | None, ssl: SSLContext | None, topics: Iterable[str] = ()
    ) -> None:
        scheme, _, address = url.rpartition("://")
        self._is_secure = scheme in ("https", "wss")
        self._url = f"{'wss' if self._is_secure else 'ws'}://{address.split('/')[0]}/v1/stream"
        uri = parse_uri(self._url)
        self._address = (uri.host, uri.port)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._ssl = ssl
        self._topics = {topics} if isinstance(topics, str) else set(topics)

        self.status: dict[str, Any] | None = None  # None while there is no daemon
        self.error: str | None = None  # why the daemon last refused a message
        self.dropped = 0  # states that went stale before the loop asked for them
        self.dropped_samples = 0  # pushed, but refused or without a daemon to take them
        self._newest = self._published = State()
        self._unread: deque[State] = deque()
        self._markers: deque[dict[str, Any]] = deque()
        self._samples: deque[tuple[float, dict[str, list[Any]]]] = deque()
        self._luminance: float | None = None
        self._reported: float | None = None
        self._measured: deque[float] = deque(maxlen=1)
        self._regions: dict[str, list[float]] = {}
        self._sent_regions: dict[str, list[float]] = {}
        self._regions_due_s = 0.0
        self._region: str | None = None
        self._events: deque[dict[str, Any]] = deque(maxlen=_MAX_EVENTS)
        self._flushes: deque[threading.Event] = deque()
        self._sender = uuid.uuid4().hex
        self._wakers: list[Callable[[], object]] = []
        self._lock = threading.Lock()
        self._fresh_s = PATIENCE_S
        self._clock = _Clock(math.inf, 0.0, 0.0)  # until it is read, no state is fresh
        self._refusal: RefusedError | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="gazestate-client", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # a script's last marker is often its most important

    def latest(self) -> State:
        """The newest state, or an empty one if that is stale. Never blocks."""
        if self._refusal:
            raise self._refusal
        state = self._newest
        return state if self._is_fresh(state) else State()

    @property
    def region(self) -> str | None:
        """Which of this client's regions is looked at now. It does not wait for the next state."""
        region = self._region
        return region if region in self._regions and self._is_fresh(self._newest) else None

    def events(self) -> list[dict[str, Any]]:
        """The messages since the last call: of this client's regions, and of its `topics`."""
        return [self._events.popleft() for _ in range(len(self._events))]

    def mark(self, text: str, at: float | None = None) -> None:
        """Place a marker now, or `at` a reading of `time.perf_counter()`. Never blocks."""
        if not text.strip() or len(text) > MAX_MARKER_LENGTH:
            raise ValueError(f"A marker needs 1 to {MAX_MARKER_LENGTH} characters, not all blank.")
        timestamp = time.perf_counter() if at is None else float(at)
        # By the id, the daemon knows a marker that is sent again after a broken connection.
        self._markers.append({"id": uuid.uuid4().hex, "text": text, "timestamp": timestamp})

    def push(self, **columns: Any) -> None:
        """Send samples to a daemon that serves `push:`. Never blocks.

        Each argument is a column of the table format, such as `t` (seconds on any clock),
        `left_x_deg` or `left_pupil_mm`: a number for one sample, or a sequence for many.
        `marker` takes texts. None and NaN are missing.
        """
        if self._refusal:
            raise self._refusal
        batch = {name: _cells(name, values) for name, values in columns.items()}
        if len({len(values) for values in batch.values()}) != 1:
            raise ValueError("Give one or more columns, all of the same length.")
        self._samples.append((time.perf_counter(), batch))

    def report_luminance(self, luminance: float | None, measured: bool = False) -> None:
        """Tell the daemon how bright the screen is, from 0 (black) to 1 (white). Never blocks.

        A report holds until the next, until None withdraws it, or until this client closes.
        One `measured` from the screen lapses unless it is repeated.
        """
        if luminance is None:
            self._luminance = None
        elif not 0 <= luminance <= 1:
            raise ValueError("Luminance runs from 0 to 1.")
        elif measured:
            self._measured.append(float(luminance))
        else:
            self._luminance = float(luminance)

    def set_regions(self, regions: Mapping[str, Sequence[float]]) -> None:
        """Replace this client's regions, which end when it closes. Never blocks.

        Each is left, top, width and height, in shares of the screen from its top left.
        """
        checked = {name: _rectangle(name, sides) for name, sides in regions.items()}
        if len(checked) > MAX_REGIONS or len(self._regions_message(checked)) > _MAX_MESSAGE_BYTES:
            raise ValueError(f"Give at most {MAX_REGIONS} regions, and 64 KiB with their names.")
        self._regions = checked

    def begin_session(
        self, name: str | None = None, profile: str | None = None, **values: str | float
    ) -> None:
        """Start a new participant. `values`, such as `group="control"`, go into the recording."""
        self.request("POST", "/v1/session", {"name": name, "profile": profile, "values": values})

    def request(self, method: str, path: str, body: Any = None) -> Any:
        """The answer of an HTTP route. It waits, and comes after all that was sent before.

        Raises `RefusedError` with the daemon's words, or `ConnectionError` if there is no daemon.
        """
        self._flush()
        headers = {**self._headers, "Content-Type": "application/json"}
        connection = (
            http.client.HTTPSConnection(*self._address, timeout=15 * PATIENCE_S, context=self._ssl)
            if self._is_secure
            else http.client.HTTPConnection(*self._address, timeout=15 * PATIENCE_S)
        )
        with closing(connection):
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            answer = json.load(response)
        if response.status >= 400:
            raise RefusedError(answer["detail"])
        return answer

    def close(self) -> None:
        """Deliver what is waiting, then disconnect and end any loop."""
        atexit.unregister(self.close)
        self._closing.set()
        self._thread.join()

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Subscription:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.get_running_loop().run_in_executor(None, self.close)

    def __iter__(self) -> Iterator[State]:
        arrived = threading.Event()
        self._wakers.append(arrived.set)
        try:
            while not self._closing.is_set():
                arrived.clear()
                if state := self._take():
                    yield state
                else:
                    arrived.wait(0.5)  # on Windows, Ctrl-C cannot end a wait without a timeout
        finally:
            self._wakers.remove(arrived.set)

    async def __aiter__(self) -> AsyncIterator[State]:
        arrived, loop = asyncio.Event(), asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # the event loop has ended
                loop.call_soon_threadsafe(arrived.set)

        self._wakers.append(wake)
        try:
            while not self._closing.is_set():
                arrived.clear()
                if state := self._take():
                    yield state
                else:
                    await arrived.wait()
        finally:
            self._wakers.remove(wake)

    def _flush(self) -> None:
        delivered, deadline_s = threading.Event(), time.perf_counter() + 5 * PATIENCE_S
        self._flushes.append(delivered)
        while not delivered.wait(0.1):
            if self._refusal:
                raise self._refusal
            if time.perf_counter() > deadline_s or not self._thread.is_alive():
                raise ConnectionError(f"No daemon at {self._url}, or this client is closed.")

    def _take(self) -> State | None:
        if self._refusal:
            raise self._refusal
        with self._lock:
            self._drop_stale()
            return self._unread.popleft() if self._unread else None

    def _is_fresh(self, state: State) -> bool:
        # Not by its arrival: after a pause of this process, old states arrive as if they were new.
        return state.unix is not None and self._clock.unix() - state.unix <= self._fresh_s

    def _drop_stale(self) -> None:
        # The news that the daemon is gone stays until something newer comes.
        while self._unread and not self._is_fresh(self._unread[0]):
            if self._unread[0].seq is None and len(self._unread) == 1:
                return
            self.dropped += self._unread.popleft().seq is not None

    def _publish(self) -> None:
        state = self._newest if self._is_fresh(self._newest) else State()
        if state != self._published:
            with self._lock:
                self._published = state
                self._unread.append(state)
                self._drop_stale()
            self._wake()

    def _wake(self) -> None:
        for wake in list(self._wakers):
            wake()

    def _run(self) -> None:
        delay_s, warned = 0.0, False
        while not self._refusal:
            last_try = self._closing.wait(delay_s)
            if last_try and not (self._markers or self._samples):
                break
            try:
                self._converse()
                break  # closed, with everything delivered
            except (OSError, EOFError, ValueError, WebSocketException) as error:
                self._refusal = _as_refusal(error, self._url)
                if not self._refusal and (self.status or not warned):
                    log.warning("No daemon at %s (%s). Retrying.", self._url, error)
                    warned = True
            delay_s = 0.1 if self.status else min(2 * delay_s + 0.1, PATIENCE_S)
            self.status, self._newest, self._reported = None, State(), None
            self._sent_regions, self._region = {}, None
            self._publish()
            self._drop_old_samples()
            self._measured.clear()
            if last_try:
                break
        self.status, self._newest = None, State()
        self.dropped_samples += sum(_length(batch) for _, batch in self._samples)
        if lost := len(self._markers):
            log.warning("%d markers never reached %s. %s", lost, self._url, self._refusal or "")
        self._wake()

    def _converse(self) -> None:
        # With a socket of our own, no proxy from the environment gets to see the stream.
        with socket.create_connection(self._address, PATIENCE_S) as tcp:
            tcp.settimeout(None)
            with connect(
                f"{self._url}?topics={','.join(['state', 'status', 'region', *self._topics])}",
                sock=tcp,
                ssl=self._ssl,
                additional_headers=self._headers,
                compression=None,
                open_timeout=5 * PATIENCE_S,
                close_timeout=PATIENCE_S,
            ) as daemon:
                self._exchange(daemon)

    def _exchange(self, daemon: ClientConnection) -> None:
        self._read_clock(daemon)
        self._drop_old_samples()
        while not self._closing.is_set():
            self._deliver(daemon)
            self._receive(daemon)
            # Without fresh states, either the clock has moved or the connection is dead.
            every_s = _CLOCK_EVERY_S if self._is_fresh(self._newest) else 1.0
            if self._clock.age_s() > every_s or abs(self._clock.slept_s()) > 0.1:
                self._read_clock(daemon)
        self._deliver(daemon)
        self._ask_clock(daemon)

    def _deliver(self, daemon: ClientConnection) -> None:
        flushes = list(self._flushes)
        if self._luminance != self._reported:
            self._reported = self._luminance
            daemon.send(json.dumps({"type": "context", "luminance": self._reported}))
        if self._measured:
            reading = {"type": "context", "luminance": self._measured.pop(), "measured": True}
            daemon.send(json.dumps(reading))
        is_due = flushes or time.perf_counter() >= self._regions_due_s
        if is_due and self._regions != self._sent_regions:
            self._sent_regions = self._regions
            self._regions_due_s = time.perf_counter() + _REGIONS_EVERY_S
            daemon.send(self._regions_message(self._sent_regions))
        self._send_samples(daemon)
        if (markers := self._markers.copy()) or flushes:
            for marker in markers:
                marker.setdefault("offset", self._clock.offset_s)
                daemon.send(json.dumps({"type": "marker", **marker}))
            self._ask_clock(daemon)  # the daemon answers in order, so this confirms them
            for _ in markers:
                self._markers.popleft()
            for _ in flushes:
                self._flushes.popleft().set()

    def _regions_message(self, regions: dict[str, list[float]]) -> str:
        return json.dumps({"type": "regions", "owner": self._sender, "regions": regions})

    def _send_samples(self, daemon: ClientConnection) -> None:
        waiting = [self._samples.popleft()[1] for _ in range(len(self._samples))]
        unsent = sum(map(_length, waiting))
        try:
            for length, message in _sample_messages(waiting, self._sender):
                daemon.send(message)
                unsent -= length
        finally:
            self.dropped_samples += unsent

    def _drop_old_samples(self) -> None:
        """Sent late, they would give labels of the past as if they were the present's."""
        while self._samples and time.perf_counter() - self._samples[0][0] > PATIENCE_S:
            self.dropped_samples += _length(self._samples.popleft()[1])

    def _read_clock(self, daemon: ClientConnection) -> None:
        _, offset_s = min(self._ask_clock(daemon) for _ in range(_CLOCK_ROUNDS))
        self._clock = _Clock(offset_s, time.perf_counter(), time.time())

    def _ask_clock(self, daemon: ClientConnection) -> tuple[float, float]:
        """One round trip, and the offset from our clock to the daemon's that it implies."""
        sent_s = time.perf_counter()
        daemon.send(json.dumps({"type": "clock", "client": sent_s}))
        while (message := self._receive(daemon)).get("type") != "clock":
            if time.perf_counter() - sent_s > 5 * PATIENCE_S:
                raise TimeoutError("it does not answer")
        received_s = time.perf_counter()
        return received_s - sent_s, message["unix"] - (sent_s + received_s) / 2

    def _receive(self, daemon: ClientConnection) -> dict[str, Any]:
        """The next message, or an empty one after a moment without."""
        self._publish()
        try:
            message: dict[str, Any] = json.loads(daemon.recv(_POLL_S))
        except TimeoutError:
            return {}
        if message["type"] == "state":
            self._newest = State.from_message(message)
            self._region = (message.get("gaze") or {}).get("region_by_owner", {}).get(self._sender)
            self._publish()
        elif message["type"] == "status":
            self.status = message
            self._fresh_s = PATIENCE_S + message["hop_s"]
        elif message["type"] == "error":
            self.dropped_samples += message["samples"]
            if message["detail"] != self.error:
                self.error = message["detail"]
                log.warning("The daemon refused a message: %s", self.error)
        is_own_region = message["type"] == "region" and message["owner"] == self._sender
        if is_own_region:
            self._region = message["region"] if message["event"] == "enter" else None
        if is_own_region or message["type"] in self._topics:
            self._events.append(message)
        return message


def _rectangle(name: str, sides: Sequence[float]) -> list[float]:
    if not (isinstance(name, str) and 0 < len(name) <= MAX_REGION_NAME_LENGTH):
        raise ValueError(f"A region's name is a text of 1 to {MAX_REGION_NAME_LENGTH} characters.")
    rounded = [round(float(side), 6) for side in sides]
    if len(rounded) != 4 or min(rounded[2:]) <= 0 or not all(abs(side) <= 10 for side in rounded):
        raise ValueError(
            f"The region {name!r} needs left, top, and a width and height above 0, "
            "as shares of the screen and not as pixels."
        )
    return rounded


def _cells(name: str, values: Any) -> list[Any]:
    """A column as JSON can hold it."""
    many = isinstance(values, Iterable) and not isinstance(values, str)
    cells = list(values) if many else [values]
    if name in _TEXT_COLUMNS:
        return list(map(_text, cells))
    try:
        numbers = [math.nan if each is None else float(each) for each in cells]
    except (TypeError, ValueError):
        raise ValueError(f"`{name}` takes numbers, or None for a missing one.") from None
    return [number if math.isfinite(number) else None for number in numbers]


def _text(cell: Any) -> str | None:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return None
    if len(text := str(cell)) > MAX_MARKER_LENGTH:
        raise ValueError(f"A marker has at most {MAX_MARKER_LENGTH} characters.")
    return text


def _length(columns: Mapping[str, list[Any]]) -> int:
    return len(next(iter(columns.values())))


def _sample_messages(pushed: list[dict[str, list[Any]]], sender: str) -> Iterator[tuple[int, str]]:
    """Few and large ones, each with its length: the daemon limits both their rate and size."""
    for names, alike in groupby(pushed, key=sorted):
        parts = list(alike)
        joined = {name: [value for part in parts for value in part[name]] for name in names}
        start, rows = 0, max(_VALUES_PER_BATCH // len(names), 1)
        while start < _length(joined):
            batch = {name: values[start : start + rows] for name, values in joined.items()}
            message = json.dumps({"type": "samples", "sender": sender, **batch})
            if len(message) > _MAX_MESSAGE_BYTES and rows > 1:  # by its markers
                rows //= 2
            else:
                start += rows
                yield _length(batch), message


def _as_refusal(error: Exception, url: str) -> RefusedError | None:
    if isinstance(error, SSLCertVerificationError):
        return RefusedError(f"The certificate of {url} is not trusted. Pass `ssl=` with its CA.")
    if isinstance(error, InvalidStatus) and 400 <= error.response.status_code < 429:
        return RefusedError(
            f"{url} refused the connection (HTTP {error.response.status_code}). "
            "Check the address and topics, and pass `token=` if the daemon has one."
        )
    return None


def subscribe(
    url: str | None = None,
    token: str | None = None,
    ssl: SSLContext | None = None,
    topics: Iterable[str] = (),
) -> Subscription:
    """Follow a daemon, which need not be running yet. Returns at once.

    `url` and `token` default to the variables GAZESTATE_URL and GAZESTATE_TOKEN. `topics`, such as
    `fixation` and `blink`, come out of `events`.
    """
    url = url or os.environ.get("GAZESTATE_URL", DEFAULT_URL)
    return Subscription(url, token or os.environ.get("GAZESTATE_TOKEN"), ssl, topics)
