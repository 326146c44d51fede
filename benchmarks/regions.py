"""What regions cost the daemon at 500 Hz, beside release 0.2.0, and how soon it announces them."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from statistics import median
from typing import NamedTuple

import psutil
from websockets.sync.client import ClientConnection

from benchmarks import live
from benchmarks.figures import MIB, Figure
from benchmarks.processes import released_environment
from tests.daemon import PATIENCE_S, Daemon
from tests.subscribers import bare_subscriber
from tests.tracker import Tracker

GRID = {f"{x},{y}": (x / 20, y / 10, 1 / 20, 1 / 10) for x in range(20) for y in range(10)}


class Cost(NamedTuple):
    cpu_percent: float
    memory_mib: float
    delays_s: list[float]  # from a fixation's first sample until a subscriber has its region


def run(quick: bool) -> list[Figure]:
    seconds = 10 if quick else 40
    # Side by side, so that all three meet the same machine.
    measure = partial(_measure, seconds, threading.Barrier(3, timeout=5 * PATIENCE_S))
    with released_environment() as released, ThreadPoolExecutor(3) as pool:
        before, plain, busy = pool.map(measure, (False, False, True), (released, None, None))
    plain_more, busy_more = (cost.cpu_percent - before.cpu_percent for cost in (plain, busy))
    return [
        Figure("CPU of 0.2.0", before.cpu_percent, "% of a core"),
        Figure("more without regions", plain_more, "points", at_most=0),
        Figure(f"more with {len(GRID)} regions", busy_more, "points", at_most=1),
        Figure("memory with them (resident)", busy.memory_mib, "MiB", at_most=150),
        Figure("from landing to `enter`, median", 1000 * median(busy.delays_s), "ms", at_most=200),
    ]


def _measure(
    seconds: float, together: threading.Barrier, with_regions: bool, env: dict[str, str] | None
) -> Cost:
    entries: list[tuple[float, float]] = []
    with closing(Tracker(live.RATE_HZ)) as tracker, Daemon(tracker.source, env=env) as daemon:
        live.warm_up(tracker, daemon)
        together.wait()
        process = psutil.Process(daemon.process.pid)
        with (
            bare_subscriber(daemon.port, "state,change,status") as subscriber,
            daemon.subscribe("region" if with_regions else "marker") as listener,
        ):
            if with_regions:
                daemon.http.put("/v1/regions", json={"regions": GRID}).raise_for_status()
            live.play(tracker, [subscriber], 1)
            first_t, began_s = tracker.count / live.RATE_HZ, time.perf_counter()
            threading.Thread(target=_listen, args=(listener, entries), daemon=True).start()
            process.cpu_percent()
            live.play(tracker, [subscriber], seconds)
            cpu_percent = process.cpu_percent()
        live.assert_answering(daemon)
        delays_s = [heard_s - began_s - (t - first_t) for heard_s, t in entries if t > first_t]
        return Cost(cpu_percent, process.memory_info().rss / MIB, delays_s)


def _listen(listener: ClientConnection, entries: list[tuple[float, float]]) -> None:
    for message in map(json.loads, listener):
        if message.get("event") == "enter":
            entries.append((time.perf_counter(), message["start_t"]))
