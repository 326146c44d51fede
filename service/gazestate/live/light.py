"""How the daemon learns the luminance: from this computer's screens, another's, or applications."""

import logging
import math
import threading
import time
from collections.abc import Hashable

from gazestate import schemas
from gazestate.config import Config
from gazestate.live.pump import NOW, Pump
from gazestate.live.reports import HTTP
from gazestate.live.screens import ScreenWatcher, obstacle
from gazestate_drivers.inputs import Luminance, ScreenReading
from gazestate_drivers.source import SourceStatus

log = logging.getLogger(__name__)

OTHER_COMPUTER = 0  # the number of its screen
LAPSE_S = 5.0  # without a reading from there


class LightSources:
    def __init__(self, config: Config, source: SourceStatus, pump: Pump) -> None:
        self._option, self._hints = config.light, config.screen()
        self._named = int(number) if (number := config.light.partition(":")[2]) else None
        self._source, self._pump = source, pump
        self._obstacle = obstacle()
        self._watcher: ScreenWatcher | None = None
        self._why_not: str | None = ""  # unlike any answer, so that the first is logged
        self._readings: dict[int, float | None] = {}
        self._lapses_s = math.inf
        self._lock = threading.RLock()

    def status(self) -> schemas.Screens:
        watcher = self._watcher
        return schemas.Screens(
            screens=sorted(n for n, cd_m2 in self._readings.copy().items() if cd_m2 is not None),
            why_not=watcher.problem if watcher else self._objection(),
        )

    def report(self, context: schemas.ContextRequest, teller: Hashable = HTTP) -> float | None:
        """Return the luminance that reaches the eye, which is never zero."""
        cd_m2 = None
        if context.luminance is not None:
            cd_m2 = self._hints.cd_m2(context.luminance)
        elif context.luminance_cd_m2 is not None:
            cd_m2 = max(context.luminance_cd_m2, self._hints.black_cd_m2)
        if context.measured:
            with self._lock:
                self._lapses_s = math.inf if cd_m2 is None else time.perf_counter() + LAPSE_S
                self._give(OTHER_COMPUTER, cd_m2)
        else:
            self._pump.report_light(teller, Luminance(NOW, cd_m2, context.guessed))
        return cd_m2

    def watch(self) -> None:
        """Call this often, from one thread. A tracker may say late whether it has a screen."""
        with self._lock:
            if time.perf_counter() > self._lapses_s:
                self._lapses_s = math.inf
                log.warning("The readings of `gazestate light` have stopped.")
                self._give(OTHER_COMPUTER, None)
        if (why_not := self._objection()) == self._why_not:
            return
        self._why_not = why_not
        self.close()
        if why_not:
            log.info("Not reading the screen's brightness. %s", why_not)
        else:
            log.info("Reading the screen's brightness, and keeping no pixel. --light off stops it.")
            self._watcher = ScreenWatcher(self._read, self._named)
            self._watcher.start()

    def close(self) -> None:
        watcher, self._watcher = self._watcher, None
        if watcher:
            watcher.end()
            for screen in watcher.screens:
                self._give(screen, None)

    def _objection(self) -> str | None:
        if self._named:
            return None
        if self._option == "off":
            return "--light is off."
        if self._source.replay or self._source.simulated:
            return "The source is not a live tracker."
        if self._source.screen is None:
            return "The tracker gives no gaze on a screen. If there is one, use --light screen:1."
        return self._obstacle

    def _read(self, screen: int, luminance: float | None) -> None:
        self._give(screen, None if luminance is None else self._hints.cd_m2(luminance))

    def _give(self, screen: int, cd_m2: float | None) -> None:
        with self._lock:
            if self._readings.get(screen) != cd_m2:
                self._readings[screen] = cd_m2
                named = screen in (OTHER_COMPUTER, self._named)
                self._pump.give(ScreenReading(NOW, cd_m2, screen, named))
