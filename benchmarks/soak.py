"""A day of samples through the real daemon, as fast as it goes. Its memory must stay flat."""

import json
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from benchmarks.figures import MIB, Figure
from tests.daemon import Daemon, receive

HOP_S = 5
# Load, light, attention and absence in turn, so that every path of the engine is taken.
SCENARIO = """
loop = true
rate_hz = 60
report_luminance = true
phases = [
    { duration_s = 300, name = "calm" },
    { duration_s = 120, load = 1, name = "load" },
    { duration_s = 120, luminance_cd_m2 = 10 },
    { duration_s = 120, attention = "internal" },
    { duration_s = 60, absent = true },
]
"""


def run(quick: bool) -> list[Figure]:
    hours = 2 if quick else 24
    with tempfile.TemporaryDirectory() as folder:
        (scenario := Path(folder, "day.toml")).write_text(SCENARIO)
        args = ("--speed", 100_000, "--hop", HOP_S, "--record", folder)
        with Daemon(f"sim:{scenario}", *args) as daemon:
            started_s = time.perf_counter()
            memory_mib = _watch(daemon, hours * 3600)
            speed = hours * 3600 / (time.perf_counter() - started_s)
            counts = daemon.status()["counts"]
    # The bounded buffers and histories fill during the first part.
    settled = [mib for t, mib in memory_mib if t > min(hours / 2, 3) * 3600]
    tenth = max(len(settled) // 10, 1)
    early, late = median(settled[:tenth]), median(settled[-tenth:])
    faults = sum(counts[name] for name in ("internal_errors", "model_errors", "skipped_windows"))
    return [
        Figure(f"speed through {hours} h", speed, "x real time"),
        Figure("memory once the buffers are full", early, "MiB"),
        Figure("growth from then to the end", late - early, "MiB", at_most=5),
        Figure("errors and skipped windows", faults, "", at_most=0),
    ]


def _watch(daemon: Daemon, until_t: float) -> list[tuple[float, float]]:
    """One subscriber stays. Others come and go, and send markers."""
    process, memory_mib, t = psutil.Process(daemon.process.pid), [], 0.0
    with daemon.subscribe("state,change,status,marker") as resident:
        while t < until_t:
            t = receive(resident, "state", lambda state, t=t: state["t"] >= t + 120)["t"]
            memory_mib.append((t, process.memory_info().rss / MIB))
            with daemon.subscribe("marker") as visitor:
                visitor.send(json.dumps({"type": "marker", "text": f"visit at {t}"}))
    return memory_mib
