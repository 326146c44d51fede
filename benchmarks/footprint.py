"""Start-up times, and the daemon's CPU and memory with the default models at 500 Hz."""

import http.client
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from statistics import median

import psutil

from benchmarks import live
from benchmarks.figures import MIB, Figure
from gazestate_drivers.samples import MAX_RATE_HZ
from tests.daemon import COMMAND, Daemon, environment, free_port, wait_for
from tests.subscribers import bare_subscriber
from tests.tracker import Tracker


def run(quick: bool) -> list[Figure]:
    repeats = 2 if quick else 5

    def median_s(launch: Callable[[], float]) -> float:
        return median(launch() for _ in range(repeats))

    cpu_percent, memory_mib = _steady_state(5 if quick else 20)
    peer = [sys.executable, "-c", "import fastapi, uvicorn, numpy, onnxruntime"]
    return [
        Figure("CPU", cpu_percent, "% of a core", at_most=5),
        Figure("memory (resident)", memory_mib, "MiB", at_most=150),
        Figure("samples lost at 2000 Hz", _lost_at_top_rate(2 if quick else 10), "", at_most=0),
        Figure("launch to /healthz", median_s(_until_healthy_s), "s", at_most=2),
        Figure(
            "only importing FastAPI, uvicorn, NumPy and onnxruntime",
            median_s(lambda: _run_s(peer)),
            "s",
        ),
        Figure(
            "gazestate --help", median_s(lambda: _run_s([*COMMAND, "--help"])), "s", at_most=0.5
        ),
    ]


def _steady_state(seconds: float) -> tuple[float, float]:
    with closing(Tracker(live.RATE_HZ)) as tracker, Daemon(tracker.source) as daemon:
        live.warm_up(tracker, daemon)
        process = psutil.Process(daemon.process.pid)
        with bare_subscriber(daemon.port, "state,change,status") as subscriber:
            live.play(tracker, [subscriber], 1)
            process.cpu_percent()
            live.play(tracker, [subscriber], seconds)
            cpu_percent = process.cpu_percent()
        live.assert_answering(daemon)
        return cpu_percent, process.memory_info().rss / MIB


def _lost_at_top_rate(seconds: int) -> int:
    with Tracker(MAX_RATE_HZ) as tracker, Daemon(tracker.source) as daemon:
        wait_for(lambda: daemon.status()["source"]["problem"] == "no_answer")
        tracker.silent = False
        wait_for(lambda: tracker.sent >= seconds * MAX_RATE_HZ)
        tracker.silent = True
        wait_for(lambda: not daemon.status()["source"]["connected"])
        return int(tracker.sent - daemon.status()["source"]["samples"])


def _until_healthy_s() -> float:
    port = free_port()
    with closing(Tracker(live.RATE_HZ)) as tracker:
        command = [*COMMAND, "serve", tracker.source, "--port", str(port)]
        started_s = time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment()) as process:
            try:
                while not _is_healthy(port):
                    assert process.poll() is None, "the daemon ended"
                    time.sleep(0.01)
                return time.perf_counter() - started_s
            finally:
                process.kill()


def _is_healthy(port: int) -> bool:
    with closing(http.client.HTTPConnection("127.0.0.1", port, 30)) as client, suppress(OSError):
        client.request("GET", "/healthz")
        return client.getresponse().status == 200
    return False


def _run_s(command: list[str]) -> float:
    started_s = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started_s
