"""How the engine's time stands to the present: when to read, and what has become too old."""

import logging
import math
import time

from gazestate.live.clock import DaemonClock
from gazestate_drivers.inputs import Item
from gazestate_drivers.live.link import Link
from gazestate_drivers.source import Source
from gazestate_models.messages import Message

log = logging.getLogger(__name__)

READ_S = 0.05
DOZE_S = 0.085  # while somebody watches the samples
LONG_DOZE_S = 0.25
# While somebody waits for gaze events. Twice as often would bring them 30 ms sooner, and cost
# another point of a core (`python -m benchmarks regions`).
GAZE_EVERY_S = 0.125
WAKE_EARLY_S = 0.003
MAX_LAG_S = 1.0  # further behind than this, only the newest window is computed
MAX_AGE_S = 2.0  # an older state is not served
BEHIND_S = 5.0  # how long the status says `behind` after a skip
NEVER_LATE = ("marker", "region")  # without its `leave`, a region would seem looked at for good


class Pace:
    """Times named `*_t` are on the source's clock."""

    def __init__(self, source: Source, clock: DaemonClock, speed: float, hop_s: float) -> None:
        self.skipped = 0  # windows that the engine left out, and states that came too late
        self._source, self._clock, self._speed, self._hop_s = source, clock, speed, hop_s
        self._link = source if isinstance(source, Link) else None
        self._withheld = 0
        self._unix = 0.0
        self._skipped_s = -math.inf

    @property
    def behind(self) -> bool:
        return time.perf_counter() - self._skipped_s < BEHIND_S

    def read(
        self, origin_t: float | None, engine_t: float | None, watched: bool, follows_gaze: bool
    ) -> list[Item]:
        """Waking for each sample would cost more than all else, so doze until a message is near."""
        link, due_t, due_s, now_t = self._link, -math.inf, -math.inf, self._source_t()
        early_s = WAKE_EARLY_S
        if now_t > -math.inf and engine_t is not None and origin_t is not None:
            due_t = _next_t(engine_t, origin_t, self._hop_s)
            if follows_gaze and (gaze_t := _next_t(engine_t, origin_t, GAZE_EVERY_S)) < due_t:
                due_t, early_s = gaze_t, -WAKE_EARLY_S  # late, so that one look finds its sample
            due_s = (due_t - now_t) / self._speed + (link.driver.reorder_delay_s if link else 0.0)
        longest_s = DOZE_S if watched else LONG_DOZE_S
        if due_s > early_s:
            (link.doze if link else time.sleep)(min(due_s - early_s, longest_s))
        if link:
            return link.read(READ_S, due_t if due_s - early_s < longest_s else -math.inf)
        return self._source.read(WAKE_EARLY_S if due_s > -READ_S else READ_S)

    def skip_before_t(self, engine_t: float | None) -> float:
        """The time of the first window worth computing."""
        batch_s = self._link.driver.batch_s if self._link else 0.0
        overdue_t = self._source_t(MAX_LAG_S + batch_s)
        if engine_t is None or engine_t >= overdue_t:
            return -math.inf
        return max(overdue_t, self._source_t() - 2 * self._hop_s)

    def timely(self, messages: list[Message], origin_t: float) -> list[Message]:
        """Give each state its instant on the daemon's clock, and withhold those that are late."""
        now = self._clock.unix()
        now_t = self._source.time_at(self._clock.to_monotonic(now))
        overdue_s = self._source_t(MAX_AGE_S) - origin_t
        for message in messages:
            if message["type"] == "state":
                age_s = 0.0 if now_t is None else (now_t - origin_t - message["t"]) / self._speed
                # In a gap that a replay hurries through, the age seems greater than it is.
                self._unix = min(max(now - age_s, self._unix), now)
                message["unix"] = round(self._unix, 6)
                self._withheld += message["t"] < overdue_s
        return [m for m in messages if m["type"] in NEVER_LATE or m["t"] >= overdue_s]

    def count_skips(self, by_engine: int) -> None:
        if by_engine + self._withheld > self.skipped:
            self.skipped, self._skipped_s = by_engine + self._withheld, time.perf_counter()
            log.warning(
                "Computing fell behind, so windows were skipped. If this lasts, raise --hop."
            )

    def _source_t(self, age_s: float = 0.0) -> float:
        """The source's time `age_s` ago. Minus infinity for a fast replay, which is never late."""
        t = self._source.time_at(time.perf_counter() - age_s) if self._speed <= 1 else None
        return -math.inf if t is None else t


def _next_t(t: float, origin_t: float, step_s: float) -> float:
    return t + step_s - (t - origin_t) % step_s
