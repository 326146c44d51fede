"""A tracker at 500 Hz and its subscribers, in one thread so that they share a clock."""

import re
import selectors
import socket
import time
from collections.abc import Sequence

from tests.daemon import Daemon, wait_for
from tests.subscribers import answer_pings
from tests.tracker import Tracker

RATE_HZ = 500
HOP_S = 0.25
SAMPLES_PER_HOP = round(RATE_HZ * HOP_S)
WARM_UP_S = 35
STATE_TIME = re.compile(rb'"type":"state","seq":\d+,"t":([\d.]+)')


def warm_up(tracker: Tracker, daemon: Daemon) -> None:
    """Send enough samples, faster than life, that every model answers."""
    wait_for(lambda: daemon.status()["source"]["problem"] == "no_answer")
    while tracker.count < WARM_UP_S * RATE_HZ:
        for _ in range(100):
            tracker.send()
        deadline_s = time.perf_counter() + 10
        while daemon.status()["source"]["samples"] < tracker.sent:
            assert time.perf_counter() < deadline_s, "samples were lost while warming up"


def play(tracker: Tracker, subscribers: Sequence[socket.socket], seconds: float) -> list[float]:
    """Send in real time. For each state at each subscriber, the seconds since its last sample."""
    sent_s: dict[int, float] = {}
    arrivals: list[tuple[float, bytes]] = []
    with selectors.DefaultSelector() as selector:
        for subscriber in subscribers:
            selector.register(subscriber, selectors.EVENT_READ, subscriber)
        start_s = time.perf_counter()
        for index in range(round(seconds * RATE_HZ)):
            while (wait_s := start_s + index / RATE_HZ - time.perf_counter()) > 0:
                for key, _ in selector.select(wait_s):
                    received = key.data.recv(65536)
                    arrivals.append((time.perf_counter(), received))
                    answer_pings(key.data, received)
            sent_s[tracker.count] = time.perf_counter()
            tracker.send()
    # The first sample at or after a state's `t` closes its window.
    return [
        arrived_s - sent_s[closing]
        for arrived_s, received in arrivals
        for t in STATE_TIME.findall(received)
        if (closing := round(float(t) * RATE_HZ)) in sent_s
    ]


def assert_answering(daemon: Daemon) -> None:
    """A daemon that abstains or skips would be cheap for the wrong reason."""
    states = daemon.http.get("/v1/history").json()
    names = daemon.status()["models"]
    estimates = [s["states"][name] for s in states if s["t"] > WARM_UP_S for name in names]
    assert sum(e["score"] is not None for e in estimates) > 0.9 * len(estimates)
    assert daemon.status()["counts"]["skipped_windows"] == 0
