"""Reads how bright this computer's screens are. Each grab becomes one number, and is dropped."""

import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from mss import MSS
    from mss.models import Monitor, Monitors
    from mss.screenshot import ScreenShot

log = logging.getLogger(__name__)

EVERY_S = 0.25
MAX_BUSY_SHARE = 0.02  # of the time; large or many screens are read less often instead
MAX_EVERY_S = 1.5
REPEAT_S = 1.0  # an unchanged reading is sent this often, so that another computer knows it holds
RETRY_S = 5.0
REOPEN_S = 5.0  # mss lists the monitors only when it is opened, and they come and go
MIN_CHANGE = 0.002
GRID = 96  # about this many pixels each way stand for the screen

_ENCODED = np.arange(256) / 255
LINEAR = np.where(
    _ENCODED <= 0.04045, _ENCODED / 12.92, ((_ENCODED + 0.055) / 1.055) ** 2.4
)  # sRGB
BGR_WEIGHTS = np.array([0.0722, 0.7152, 0.2126])

# A screen's number, and its luminance from 0 to 1 or None once it cannot be read.
Listener = Callable[[int, float | None], None]


def is_wayland() -> bool:
    return (
        bool(os.environ.get("WAYLAND_DISPLAY")) or os.environ.get("XDG_SESSION_TYPE") == "wayland"
    )


def obstacle() -> str | None:
    """Why screens are not read here unless the user names one; None if nothing is in the way."""
    if sys.platform == "darwin":
        return "macOS needs the Screen Recording permission. Grant it, then use --light screen:1."
    if sys.platform == "win32":
        return None
    if is_wayland():
        return "Wayland does not let programs read the screen. Log in with X11."
    return None if os.environ.get("DISPLAY") else "This computer has no display."


def mean_luminance(shot: "ScreenShot") -> float:
    """From 0 for black to 1 for white, in linear light."""
    pixels = np.frombuffer(shot.raw, np.uint8).reshape(shot.height, shot.width, 4)
    # Odd strides, so that stripes and dithering are not met at the same phase each time.
    grid = pixels[:: shot.height // GRID | 1, :: shot.width // GRID | 1, :3]
    return min(float((LINEAR[grid] @ BGR_WEIGHTS).mean()), 1.0)


def _open_display() -> "MSS":
    import mss

    if sys.platform == "win32":
        from mss.windows import gdi

        # With this flag Windows hides the cursor for each grab, and mss has no option for it.
        gdi.CAPTUREBLT = 0
    return mss.MSS()


class ScreenWatcher(threading.Thread):
    """Tells `listener` each screen's luminance, or that of one. A failure never leaves it."""

    def __init__(self, listener: Listener, only: int | None = None) -> None:
        super().__init__(name="screens", daemon=True)
        self.problem: str | None = None  # why nothing is read now
        self._listener, self._only = listener, only
        self._told: dict[int, tuple[float, float]] = {}  # when, and what
        self._numbers: dict[object, int] = {}
        self._busy_s = 0.0  # what a round of grabs has lately taken
        self._ending = threading.Event()

    @property
    def screens(self) -> list[int]:
        """The numbers of those that are being read, from 1."""
        return list(self._told)

    def end(self) -> None:
        self._ending.set()
        if self.is_alive():
            self.join(timeout=2)

    def run(self) -> None:
        while not self._ending.is_set():
            try:
                self._watch()
            except Exception as error:  # a locked, unplugged or closed display, each in its own way
                problem = f"The screen cannot be read: {error}"
                if problem != self.problem:
                    log.warning("%s", problem)
                told, self._told, self.problem = self._told, {}, problem
                for screen in told:
                    self._listener(screen, None)
                self._ending.wait(RETRY_S)

    def _watch(self) -> None:
        """The monitors that there are now, for `REOPEN_S`."""
        with _open_display() as display:
            areas = self._numbered(display.monitors[1:])
            if self._only is not None:
                if self._only not in areas:
                    known = ", ".join(map(str, sorted(areas)))
                    raise LookupError(f"there is no screen {self._only}, only {known}.")
                areas = {self._only: areas[self._only]}
            for unplugged in self._told.keys() - areas.keys():
                del self._told[unplugged]
                self._listener(unplugged, None)
            until_s = time.perf_counter() + REOPEN_S
            while time.perf_counter() < until_s and not self._ending.wait(self._pause_s()):
                began_s = time.perf_counter()
                readings = {n: mean_luminance(display.grab(area)) for n, area in areas.items()}
                self._busy_s += (time.perf_counter() - began_s - self._busy_s) / 4
                self.problem = None
                for screen, luminance in readings.items():
                    self._tell(screen, luminance, began_s)

    def _numbered(self, monitors: "Monitors") -> dict[int, "Monitor"]:
        """A monitor keeps its number when the system lists a new one before it."""
        areas = {}
        for place, area in enumerate(monitors):
            identity = area.get("output") or area.get("unique_id") or place
            areas[self._numbers.setdefault(identity, len(self._numbers) + 1)] = area
        return areas

    def _pause_s(self) -> float:
        return min(max(EVERY_S, self._busy_s / MAX_BUSY_SHARE), MAX_EVERY_S)

    def _tell(self, screen: int, luminance: float, now_s: float) -> None:
        told_s, told = self._told.get(screen, (-math.inf, luminance))
        if abs(luminance - told) >= MIN_CHANGE or now_s - told_s >= REPEAT_S:
            self._told[screen] = now_s, luminance
            self._listener(screen, round(luminance, 4))
