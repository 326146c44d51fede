"""The daemon's clock: Unix time, with the resolution of `perf_counter`."""

import time

STEP_S = 0.05  # above the 16 ms ticks of Windows' wall clock


class DaemonClock:
    def __init__(self) -> None:
        self._offset_s = time.time() - time.perf_counter()

    def unix(self) -> float:
        before_s, wall_s, after_s = time.perf_counter(), time.time(), time.perf_counter()
        # Follow the system's clock when it is set or has drifted, unless we were interrupted.
        if after_s - before_s < 0.001 and abs(wall_s - after_s - self._offset_s) > STEP_S:
            self._offset_s = wall_s - after_s
        return after_s + self._offset_s

    def to_monotonic(self, unix: float) -> float:
        return unix - self._offset_s
