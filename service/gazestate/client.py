"""A client of the gazestate daemon.

    for state in subscribe():
        print(state.workload.label)

This file stands alone, so that it can be copied into an experiment: it needs only
Python 3.8 and websockets 13.
"""

from __future__ import annotations

import asyncio
import atexit
import json
import logging
import math
import os
import socket
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from ssl import SSLCertVerificationError, SSLContext
from typing import Any

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

DEFAULT_URL = "http://127.0.0.1:8765"
MAX_MARKER_LENGTH = 1000
_PATIENCE_S = 2.0  # for a connection, an answer or the next state
_POLL_S = 0.02
_CLOCK_EVERY_S = 30.0
_CLOCK_ROUNDS = 5

log = logging.getLogger("gazestate.client")


class RefusedError(ConnectionError):
    """The daemon turned this client away, and trying again will not help."""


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
class State:
    """One state message. Without a daemon it is empty, and every estimate is `disconnected`."""

    seq: int | None = None
    t: float | None = None
    unix: float | None = None
    states: dict[str, Estimate] = field(default_factory=dict)
    quality: dict[str, float] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Estimate:
        absent = Estimate(reason="disconnected" if self.seq is None else "no_model")
        return self.states.get(name, absent)

    @property
    def workload(self) -> Estimate:
        return self["workload"]

    @property
    def attention(self) -> Estimate:
        return self["attention"]


def _parse_state(message: dict[str, Any]) -> State:
    known = {member.name for member in fields(Estimate)}
    estimates = {
        name: Estimate(**{key: estimate[key] for key in known & estimate.keys()})
        for name, estimate in message["states"].items()
    }
    return State(message["seq"], message["t"], message["unix"], estimates, message["quality"])


class Subscription:
    """A connection that a background thread keeps alive. Iterate it with `for` or `async for`."""

    def __init__(self, url: str, token: str | None, ssl: SSLContext | None) -> None:
        scheme, _, address = url.rpartition("://")
        secure = scheme in ("https", "wss")
        self._url = f"{'wss' if secure else 'ws'}://{address.split('/')[0]}/v1/stream"
        uri = parse_uri(self._url)
        self._address = (uri.host, uri.port)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._ssl = ssl

        self.status: dict[str, Any] | None = None  # None while there is no daemon
        self.dropped = 0  # states that went stale before the loop asked for them
        self._latest = (-math.inf, State())  # with its time of arrival
        self._unread: deque[tuple[float, State]] = deque()
        self._outbox: deque[dict[str, Any]] = deque()
        self._wakers: list[Callable[[], object]] = []
        self._lock = threading.Lock()
        self._fresh_s = _PATIENCE_S
        self._offset_s = 0.0
        self._refusal: RefusedError | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="gazestate-client", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # a script's last marker is often its most important

    def latest(self) -> State:
        """The newest state, or an empty one if that is stale. Never blocks."""
        if self._refusal:
            raise self._refusal
        arrived_s, state = self._latest
        return state if time.perf_counter() - arrived_s <= self._fresh_s else State()

    def mark(self, text: str, at: float | None = None) -> None:
        """Place a marker now, or `at` a reading of `time.perf_counter()`. Never blocks."""
        if not 0 < len(text) <= MAX_MARKER_LENGTH:
            raise ValueError(f"A marker needs 1 to {MAX_MARKER_LENGTH} characters.")
        timestamp = time.perf_counter() if at is None else float(at)
        self._outbox.append({"type": "marker", "text": text, "timestamp": timestamp})

    def report_luminance(self, luminance: float) -> None:
        """Tell the daemon how bright the screen is, from 0 (black) to 1 (white). Never blocks."""
        if not 0 <= luminance <= 1:
            raise ValueError("Luminance runs from 0 to 1.")
        self._outbox.append({"type": "context", "luminance": float(luminance)})

    def close(self) -> None:
        """Deliver the markers that are waiting, then disconnect and end any loop."""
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

    def _take(self) -> State | None:
        if self._refusal:
            raise self._refusal
        with self._lock:
            self._drop_stale()
            return self._unread.popleft()[1] if self._unread else None

    def _drop_stale(self) -> None:
        # The newest stays: either it is fresh, or it says that the daemon is gone.
        while len(self._unread) > 1 and time.perf_counter() - self._unread[0][0] > self._fresh_s:
            self._unread.popleft()
            self.dropped += 1

    def _publish(self, state: State) -> None:
        if state != self._latest[1]:
            with self._lock:
                self._latest = (time.perf_counter(), state)
                self._unread.append(self._latest)
                self._drop_stale()
            self._wake()

    def _wake(self) -> None:
        for wake in list(self._wakers):
            wake()

    def _run(self) -> None:
        delay_s, warned = 0.0, False
        while not self._refusal:
            last_try = self._closing.wait(delay_s)
            if last_try and not self._outbox:
                break
            try:
                self._converse()
            except (OSError, EOFError, ValueError, WebSocketException) as error:
                self._refusal = _as_refusal(error, self._url)
                if not self._refusal and (self.status or not warned):
                    log.warning("No daemon at %s (%s). Retrying.", self._url, error)
                    warned = True
            delay_s = 0.1 if self.status else min(2 * delay_s + 0.1, _PATIENCE_S)
            self.status = None
            self._publish(State())
            if last_try:
                break
        if lost := sum(message["type"] == "marker" for message in list(self._outbox)):
            log.warning("%d markers never reached %s. %s", lost, self._url, self._refusal or "")
        self._wake()

    def _converse(self) -> None:
        # With a socket of our own, no proxy from the environment gets to see the stream.
        with socket.create_connection(self._address, _PATIENCE_S) as tcp:
            tcp.settimeout(None)
            with connect(
                self._url,
                sock=tcp,
                ssl=self._ssl,
                additional_headers=self._headers,
                compression=None,
                open_timeout=5 * _PATIENCE_S,
                close_timeout=_PATIENCE_S,
            ) as daemon:
                self._exchange(daemon)

    def _exchange(self, daemon: ClientConnection) -> None:
        clock_due_s = -math.inf
        while True:
            if time.perf_counter() > clock_due_s:
                rounds = [self._ask_clock(daemon) for _ in range(_CLOCK_ROUNDS)]
                self._offset_s = min(rounds)[1]
                clock_due_s = time.perf_counter() + _CLOCK_EVERY_S
            closing = self._closing.is_set()
            self._deliver(daemon)
            if closing:
                return
            self._receive(daemon)

    def _deliver(self, daemon: ClientConnection) -> None:
        """A message leaves the outbox only once the daemon has answered one sent after it."""
        while self._outbox:
            message = self._outbox[0]
            if message["type"] == "marker":
                message["offset"] = self._offset_s
            daemon.send(json.dumps(message))
            self._ask_clock(daemon)
            self._outbox.popleft()

    def _ask_clock(self, daemon: ClientConnection) -> tuple[float, float]:
        """One round trip, and the offset from our clock to the daemon's that it implies."""
        sent_s = time.perf_counter()
        daemon.send(json.dumps({"type": "clock", "client": sent_s}))
        while (message := self._receive(daemon)).get("type") != "clock":
            if time.perf_counter() - sent_s > 5 * _PATIENCE_S:
                raise TimeoutError("it does not answer")
        received_s = time.perf_counter()
        return received_s - sent_s, message["unix"] - (sent_s + received_s) / 2

    def _receive(self, daemon: ClientConnection) -> dict[str, Any]:
        """The next message, or an empty one after a moment without."""
        if self.latest().seq is None:
            self._publish(State())
        try:
            message: dict[str, Any] = json.loads(daemon.recv(_POLL_S))
        except TimeoutError:
            return {}
        if message["type"] == "state":
            self._publish(_parse_state(message))
        elif message["type"] == "status":
            self.status = message
            self._fresh_s = _PATIENCE_S + message["hop_s"]
        elif message["type"] == "error":
            log.warning("The daemon refused a message: %s", message["detail"])
        return message


def _as_refusal(error: Exception, url: str) -> RefusedError | None:
    if isinstance(error, SSLCertVerificationError):
        return RefusedError(f"The certificate of {url} is not trusted. Pass `ssl=` with its CA.")
    if isinstance(error, InvalidStatus) and 400 <= error.response.status_code < 429:
        return RefusedError(
            f"{url} refused the connection (HTTP {error.response.status_code}). "
            "Check the address, and pass `token=` if the daemon has one."
        )
    return None


def subscribe(
    url: str | None = None, token: str | None = None, ssl: SSLContext | None = None
) -> Subscription:
    """Follow a daemon, which need not be running yet. Returns at once.

    `url` and `token` default to the variables GAZESTATE_URL and GAZESTATE_TOKEN.
    """
    url = url or os.environ.get("GAZESTATE_URL", DEFAULT_URL)
    return Subscription(url, token or os.environ.get("GAZESTATE_TOKEN"), ssl)
