"""A stand-in for an SMI tracker that already streams, and misbehaves on request."""

import socket
import threading
import time
from functools import cache

import numpy as np

from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.samples import EYES, Block
from gazestate_drivers.simulator import Phase, Scenario, simulate
from tests.daemon import free_port


def simulated_block(duration_s, rate_hz):
    scenario = Scenario(phases=[Phase(duration_s=duration_s)], rate_hz=rate_hz, dropouts_per_min=0)
    return Block.join([item for item in simulate(scenario) if isinstance(item, Block)])


def table_columns(block):
    columns = {"t": block.t}
    for index, eye in enumerate(EYES):
        columns[f"{eye}_x_deg"], columns[f"{eye}_y_deg"] = block.gaze_deg[:, index].T
        columns[f"{eye}_pupil_mm"] = block.pupil[:, index]
        columns |= {f"{eye}_{name}": values[:, index] for name, values in block.channels.items()}
    return columns


@cache
def _bodies(rate_hz):
    """What follows the time in each ET_SPL line, in the layout of 23 fields."""
    block = simulated_block(30, rate_hz)
    gaze_px = np.nan_to_num(Screen.resolve(ScreenHints()).to_px(block.gaze_deg)).round()
    bodies = []
    for (left, right), (left_mm, right_mm) in zip(gaze_px, np.nan_to_num(block.pupil), strict=True):
        pupils_px = f"{4 * left_mm:.3f} {4 * right_mm:.3f}"
        bodies.append(
            f"b {left[0]:.0f} {right[0]:.0f} {left[1]:.0f} {right[1]:.0f} {pupils_px} {pupils_px} "
            f"-30.0 30.0 0.0 0.0 650.0 650.0 500.0 700.0 400.0 400.0 {left_mm:.3f} {right_mm:.3f} "
            f"{(left_mm > 0) + 2 * (right_mm > 0)}\n".encode()
        )
    return bodies


class Tracker:
    """`send` gives one sample. In a `with` block, a thread sends them in real time."""

    def __init__(self, rate_hz=250):
        self.rate_hz = rate_hz
        self.count = 0  # samples that were due, sent or not
        self.sent = 0
        self.silent = True
        self.clock_s = 5000.0
        self._bodies = _bodies(rate_hz)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.port = free_port(socket.SOCK_DGRAM)
        self.source = f"red250://127.0.0.1:{self._socket.getsockname()[1]}?listen={self.port}"
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._thread.join()
        self.close()

    def close(self):
        self._socket.close()

    def send(self):
        time_us = round(1e6 * (self.clock_s + self.count / self.rate_hz))
        self.send_bytes(b"ET_SPL %d %b" % (time_us, self._bodies[self.count % len(self._bodies)]))
        self.count += 1
        self.sent += 1

    def send_bytes(self, datagram):
        self._socket.sendto(datagram, ("127.0.0.1", self.port))

    def _run(self):
        start_s = time.perf_counter()
        while not self._closed.wait(0.005):
            while self.count < (time.perf_counter() - start_s) * self.rate_hz:
                if self.silent:
                    self.count += 1
                else:
                    self.send()
